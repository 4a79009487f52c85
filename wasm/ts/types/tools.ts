import type { Awaitable } from "../stores/store.js";
import type { Tool } from "./settings.js";

/** What `defineTool` needs of a validator, as https://standardschema.dev defines it. */
export interface StandardSchema<Output = unknown> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Awaitable<
      | { readonly value: Output; readonly issues?: undefined }
      | {
          readonly issues: readonly {
            readonly message: string;
            readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
          }[];
        }
    >;
    readonly types?: { readonly output: Output } | undefined;
  };
}

/** For `defineTool`. */
export interface ToolDefinition<Input> extends Omit<Tool<NoInfer<Input>>, "parameters"> {
  /** Checks each call's input, and gives the tool's. */
  parameters: StandardSchema<Input>;
  /** What the model is told of the input. Needed only if `parameters` gives no JSON Schema of itself. */
  jsonSchema?: object | undefined;
}
