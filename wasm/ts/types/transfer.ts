import type { Keyed } from "./commands.js";
import type { AnyDialect, Dialect } from "./dialects.js";
import type { CallOptions } from "./options.js";
import type * as Core from "./generated.js";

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
  extends CallOptions, Omit<Core.ImportTranscript, "address">, Keyed {
  dialect?: D | undefined;
}

/** For `check`. */
export type CheckOptions<D extends AnyDialect = Dialect> = Omit<ImportOptions<D>, "parent" | keyof Keyed>;
