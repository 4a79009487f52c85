// Reads what was thrown. The core does the classifying.
import type { Failure } from "./protocol.js";

/** Others may hold cookies or keys, and say nothing about the failure. */
const TELLING_HEADER = /retry|ratelimit|request-?id|errortype/i;

export interface ProviderError {
  message: string;
  status?: number;
  code?: unknown;
  body?: unknown;
  details?: unknown;
  headers?: Record<string, string>;
}

/** Stands in for the answer of a callback that the driver stopped waiting for. */
export class Interruption extends Error {
  readonly kind: Failure["kind"];

  constructor(kind: Failure["kind"], message: string) {
    super(message);
    this.kind = kind;
  }
}

export function failureOf(error: unknown): Failure {
  if (error instanceof Interruption) return { kind: error.kind, message: error.message };
  try {
    const { message, ...details } = providerError(error);
    // By the class, the core tells a bug in the caller's function from a provider's failure.
    const thrown = (error as Partial<Error> | null | undefined)?.name ?? typeof error;
    return { kind: "error", message, details: JSON.stringify({ ...details, thrown }) };
  } catch {
    return {
      kind: "error",
      message: error instanceof Error ? error.message : "a value that cannot be read was thrown",
    };
  }
}

/** Knows the errors of the Anthropic, OpenAI, Google, AWS and AI SDKs, and a provider's error body. */
export function providerError(thrown: unknown): ProviderError {
  if (typeof thrown !== "object" || thrown === null) return { message: String(thrown) };
  const error = ((thrown as { lastError?: unknown }).lastError ?? thrown) as Record<string, unknown>;
  const aws = error as { $fault?: string; $metadata?: { httpStatusCode?: number }; $response?: { headers?: unknown } };
  const status = error.status ?? error.statusCode ?? aws.$metadata?.httpStatusCode;
  const headers = (error.headers ?? error.responseHeaders ?? aws.$response?.headers ?? {}) as
    | Headers
    | Record<string, string>;
  const entries = Symbol.iterator in headers ? [...headers] : Object.entries(headers);
  return {
    message: typeof error.message === "string" ? error.message : JSON.stringify(error),
    status: typeof status === "number" ? status : undefined,
    code: error.code ?? (aws.$fault && error.name),
    body: error.responseBody ?? error.error ?? error.body,
    details: error.code === "provider_error" ? error.details : undefined,
    headers: Object.fromEntries(entries.filter(([name]) => TELLING_HEADER.test(name))),
  };
}

export function isResponse(value: unknown): value is Response {
  const response = value as Response | null | undefined;
  return typeof response?.status === "number" && typeof response.text === "function";
}

/** The error that a refusing `fetch` response stands for. */
export async function responseError(response: Response): Promise<Error> {
  const { status, headers } = response;
  const body = await response.text().catch(() => "");
  return Object.assign(new Error(`${status} ${body.slice(0, 2000) || response.statusText}`), { status, headers, body });
}
