/** Why an operation failed. docs/errors.md gives the remedy for each. */
export type ErrorCode =
  | "missing_thread"
  | "missing_store"
  | "missing_settings"
  | "invalid_address"
  | "invalid_argument"
  | "invalid_message"
  | "invalid_response"
  | "limit_exceeded"
  | "unknown_model"
  | "session_not_found"
  | "session_exists"
  | "session_gone"
  | "session_closed"
  | "session_incomplete"
  | "id_conflict"
  | "write_conflict"
  | "store_failed"
  | "format_too_new"
  | "log_damaged"
  | "unknown_entry"
  | "empty_context"
  | "context_overflow"
  | "unknown_call"
  | "approval_pending"
  | "stale_approval"
  | "unknown_format"
  | "provider_error"
  | "callback_failed"
  | "aborted"
  | "engine_failed";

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
