import type { Keyed } from "./commands.js";
import type { AnyDialect, Dialect } from "./dialects.js";
import type { CallOptions } from "./options.js";
import type * as Core from "./generated.js";
import type { SecretsFunction } from "./settings.js";

export type { Checked, Imported, ProviderCheck } from "./generated.js";

/** A list of messages, a request's body, or a transcript file or an export in any form that it can be read from. */
export type ImportSource =
  | readonly object[]
  | Readonly<Record<string, unknown>>
  | string
  | ArrayBuffer
  | ArrayBufferView
  | Blob
  | Response
  | ReadableStream
  | AsyncIterable<string | Uint8Array | object>;

/** For `import`. Its `onEvent` also hears `progress` events. */
export interface ImportOptions<D extends AnyDialect = Dialect>
  extends CallOptions, Omit<Core.ImportTranscript, "address" | "secrets">, Keyed {
  /** As the setting of that name, which it becomes. If it is left out, the session's own holds. */
  secrets?: boolean | SecretsFunction | undefined;
  dialect?: D | undefined;
}

/** For `check`. */
export type CheckOptions<D extends AnyDialect = Dialect> = Omit<ImportOptions<D>, "parent" | "secrets" | keyof Keyed>;
