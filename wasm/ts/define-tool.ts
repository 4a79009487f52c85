import { objectOf } from "./driver/arguments.js";
import { withJsonSchemas } from "./driver/schemas.js";
import { VALIDATOR } from "./driver/validation.js";
import { TurnlogError } from "./error.js";
import type { Tool } from "./types/settings.js";
import type { StandardSchema, ToolDefinition } from "./types/tools.js";

/**
 * A tool whose input is checked by `parameters`, a Standard Schema such as Zod's, Valibot's or ArkType's. Its functions,
 * the policy and whoever approves a call all get what the schema gives. Input that fails is the outcome `invalid-input`.
 */
export function defineTool<Input>(definition: ToolDefinition<Input>): Tool<Input> {
  const { parameters, jsonSchema, ...tool } = objectOf("tool", definition);
  const what = `\`parameters\` of the tool ${JSON.stringify(tool.name)}`;
  const standard = (parameters as Partial<StandardSchema> | undefined)?.["~standard"];
  if (typeof standard?.validate !== "function") {
    const remedy = "Convert a JSON Schema, as `z.fromJSONSchema` does, or pass it unchecked in a plain object";
    throw new TurnlogError("invalid_argument", `${what} must be a Standard Schema, such as Zod's. ${remedy}.`);
  }
  const remedy = "Pass one as `jsonSchema`, beside it";
  return {
    ...withJsonSchemas({ ...tool, parameters: jsonSchema ?? parameters }, remedy),
    [VALIDATOR]: standard,
  } as Tool;
}
