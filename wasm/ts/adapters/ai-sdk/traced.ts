// The events `request-start` and `request-end`, for the requests that the SDK sends itself. Each retry has its own.
import { providerError } from "../../driver/failure.js";
import type { PreparedRequest } from "../../types/request.js";
import { type AnySession, run } from "../commands.js";

type End = (ending: { response?: object; error?: unknown }) => Promise<unknown>;

/** A middleware for the model that gets `request`. */
export function traced(session: AnySession, { dialect, model }: PreparedRequest<"ai-sdk">): object {
  // A session that has been closed must not fail the model's call.
  const tell = (args: object) => run(session, "traceRequest", { dialect, model, ...args }).catch(() => null);

  async function span(signal: AbortSignal | undefined, call: () => unknown, watch: (result: any, end: End) => unknown) {
    let id = await tell({});
    const onAbort = () => end({});
    const end: End = async (ending) => {
      signal?.removeEventListener("abort", onAbort);
      const args = "error" in ending ? { error: signal?.aborted ? null : providerError(ending.error) } : ending;
      const telling = id && tell({ id, ...args });
      id = null;
      return telling;
    };
    signal?.addEventListener("abort", onAbort);
    try {
      return await watch(await call(), end);
    } catch (error) {
      await end({ error });
      throw error;
    }
  }

  return {
    wrapGenerate: ({ doGenerate, params }: any) =>
      span(params.abortSignal, doGenerate, async (result, end) => {
        await end({ response: responseOf(result, result.response?.modelId, result.content.some(isOwnCall)) });
        return result;
      }),
    wrapStream: ({ doStream, params }: any) =>
      span(params.abortSignal, doStream, (result, end) => ({ ...result, stream: watched(result.stream, end) })),
  };
}

const isOwnCall = ({ type, providerExecuted }: any) => type === "tool-call" && !providerExecuted;

/** As much of a response as says how it ended. */
function responseOf({ usage, finishReason }: any, modelId: unknown, hasCalls: boolean): object {
  const content = hasCalls ? [{ type: "tool-call", toolCallId: "call", toolName: "tool", input: {} }] : "…";
  return { usage, finishReason, response: { modelId, messages: [{ role: "assistant", content }] } };
}

function watched(source: ReadableStream, end: End): ReadableStream {
  const reader = source.getReader();
  let [modelId, hasCalls] = [undefined as unknown, false];
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await reader.read().catch(async (error) => {
        await end({ error });
        throw error;
      });
      if (done) return end({ error: "The stream ended early." }).then(() => controller.close());
      hasCalls ||= isOwnCall(value);
      if (value.type === "response-metadata") modelId = value.modelId ?? modelId;
      if (value.type === "error") await end({ error: value.error });
      if (value.type === "finish") await end({ response: responseOf(value, modelId, hasCalls) });
      controller.enqueue(value);
    },
    cancel: (reason) => end({}).then(() => reader.cancel(reason)),
  });
}
