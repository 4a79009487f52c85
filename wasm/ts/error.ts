import type { ErrorCode } from "./types/generated.js";

export type { ErrorCode } from "./types/generated.js";

/** What every call fails with. If a store, a provider or another callback threw, its error is the `cause`. */
export class TurnlogError extends Error {
  override readonly name = "TurnlogError";
  /** Stable across releases, unlike the message. */
  readonly code: ErrorCode;
  /** The figures and ids that the message mentions. */
  readonly details: Readonly<Record<string, unknown>>;

  constructor(code: ErrorCode, message: string, options: ErrorOptions & { details?: Record<string, unknown> } = {}) {
    super(message, options.cause === undefined ? {} : { cause: options.cause });
    this.code = code;
    this.details = options.details ?? {};
  }
}
