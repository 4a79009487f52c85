// The per-step callbacks of generateText, streamText and ToolLoopAgent.
import { generateText, wrapLanguageModel } from "ai";
import { checkSession } from "../../command.js";
import { TurnlogError } from "../../error.js";
import type { Session } from "../../session.js";
import type { Awaitable } from "../../stores/store.js";
import type { Once, RequestContext } from "../../types/options.js";
import type { ModelCall, PreparedRequest } from "../../types/request.js";
import { prepareStep } from "../commands.js";
import { addInput } from "./input.js";
import { LiveAnswer } from "./live.js";
import { withMarkers } from "./markers.js";
import { type ModelMessage, partsOf, reviveUrls } from "./model-messages.js";
import { forgetEarlyMessage, saveEarlyMessage } from "./save.js";
import { type Cause, Streamed, Unanswered } from "./streamed.js";
import { traced } from "./traced.js";

type Request = PreparedRequest<"ai-sdk">;

/** Spread these into the options of `generateText`, `streamText` or a `ToolLoopAgent`. One call at a time. */
export interface Hooks {
  /** Stores the call's new input, and swaps the step's messages for the session's request. */
  prepareStep(step: any): Promise<{ messages: any[]; model: any; system?: any }>;
  /** Stores the step with its usage. */
  onStepEnd(step: any): Promise<void>;
  /** Version 6's name for `onStepEnd`. */
  onStepFinish(step: any): Promise<void>;
  /** Stores what a stream had brought. */
  onAbort(): Promise<void>;
}

/** The hooks of a live answer. */
export interface LiveHooks extends Hooks {
  /** Ends the answer when the call stops after a step with tool calls. */
  onFinish(): Promise<void>;
}

/** For `hooks`. */
export interface HooksOptions {
  /** Any process can follow the answer with `resumeUIStream` or `session.follow`, and no second call can give it. */
  live?: boolean | undefined;
  /**
   * Told when a step could not be stored, since the SDK ignores what its callbacks throw. The next step tries again,
   * and fails if that does. By default the error goes to `console.error`.
   */
  onError?: ((error: TurnlogError) => unknown) | undefined;
  /** Text or parts that follow the history in each step, and are not stored. A function is asked before each step. */
  context?: RequestContext | null | ((step: any) => Awaitable<RequestContext | null | undefined>) | undefined;
  /** The call's model is for this call alone, and is not recorded as the session's. An object also gives its limits. */
  once?: boolean | Omit<Once, "dialect" | "model" | "tools"> | undefined;
}

/** With `live`, the hooks also publish the answer while it arrives. */
export function hooks(session: Session<"ai-sdk">, options: HooksOptions & { live: true }): LiveHooks;
/** Makes the AI SDK store every step in `session`, and send only requests that are valid and fit. */
export function hooks(session: Session<"ai-sdk">, options?: HooksOptions): Hooks;
export function hooks(
  session: Session<"ai-sdk">,
  { onError = console.error, live, ...options }: HooksOptions = {},
): Hooks {
  checkSession(session);
  if (typeof (live ?? false) !== "boolean" || !["boolean", "object"].includes(typeof (options.once ?? false))) {
    throw new TurnlogError("invalid_argument", "`live` must be true or false, and `once` one of those or an object.");
  }
  const report = (error: TurnlogError) => void onError(error);
  const answer = live ? new LiveAnswer(session, report) : undefined;
  const steps = new Steps(session, report, options, answer);
  const onStepEnd = (step: unknown) =>
    steps
      .finish(step)
      .catch(report)
      .then(() => answer?.stepped());
  return {
    ...(answer && { onFinish: () => answer.end() }),
    prepareStep: (step) => (answer ? answer.endOnFailure(steps.prepare(step)) : steps.prepare(step)),
    onStepEnd,
    onStepFinish: onStepEnd,
    onAbort: () => steps.keepStreamed("aborted"),
  };
}

class Steps {
  readonly #session: Session<"ai-sdk">;
  readonly #report: (error: TurnlogError) => void;
  readonly #options: HooksOptions;
  readonly #live: LiveAnswer | undefined;
  /** The system messages that the call's list begins with. Like its `system`, they are the call's alone. */
  #instructions: ModelMessage[] = [];
  #stepNumber = 0;
  /** The last step was left out, so a further one would answer what another call has been asked. */
  #isOvertaken = false;
  /** The request that still waits for its response. */
  #request: Request | undefined;
  #streamed: Streamed | undefined;
  /** Up to version 6 each step repeats the response messages before it. This counts them. */
  #repeated: number | undefined;
  #unsaved: (() => Promise<unknown>) | undefined;
  #saving: Promise<unknown> = Promise.resolve();
  #keeping = Promise.resolve();

  constructor(
    session: Session<"ai-sdk">,
    report: (error: TurnlogError) => void,
    options: HooksOptions,
    live?: LiveAnswer,
  ) {
    this.#options = options;
    this.#live = live;
    this.#session = session;
    this.#report = report;
  }

  async prepare(step: any) {
    await this.#saving.catch(() => this.#flush());
    if (step.stepNumber === 0) await this.#begin(step);
    // The caller may have replaced our `onStepEnd`, which leaves the last step unstored.
    else if (step.stepNumber > this.#stepNumber && this.#request) await this.finish(step.steps.at(-1));
    if (step.stepNumber > 0 && this.#isOvertaken) {
      const message = "The conversation has been edited or answered since this call began, so it stops. Load it again.";
      throw new TurnlogError("write_conflict", message);
    }
    this.#stepNumber = step.stepNumber;
    const steering = step.experimental_steeringMessages;
    if (step.stepNumber > 0 && steering) await addInput(this.#session, steering);
    await this.#live?.begin();
    const request = await this.#nextRequest(step);
    this.#follow(undefined);
    [this.#request, this.#isOvertaken] = [request, false];
    // The SDK runs the call's own tools, so the session's are left out. `#watch` applies the output limit.
    const { messages, instructions, tools: _, maxOutputTokens: __, ...extra } = request.params;
    return {
      ...extra,
      messages: [...(instructions ? [] : this.#instructions), ...reviveUrls(messages)],
      model: this.#watch(step.model, request),
      ...(instructions && { system: instructions }),
    };
  }

  #begin(step: { messages: ModelMessage[] }): Promise<void> {
    forgetEarlyMessage(this.#session);
    const first = step.messages.findIndex(({ role }) => role !== "system");
    this.#instructions = step.messages.slice(0, first < 0 ? undefined : first);
    this.#repeated = "responseMessages" in step ? undefined : 0;
    return addInput(this.#session, step.messages.slice(this.#instructions.length));
  }

  /** The session follows the SDK's model, unless it knows no window for that name and has a model of its own. */
  async #nextRequest(step: any): Promise<Request> {
    const [{ model }, { context: given, once, ...unknown }] = [step, this.#options];
    const hooksKeys = step.stepNumber === 0 ? Object.keys(unknown) : [];
    const context = typeof given === "function" ? await given(step) : given;
    const summarize: ModelCall<"ai-sdk"> = async ({ params }, { signal }) => {
      const { messages, instructions: system, maxOutputTokens } = params;
      const options = { model, system, messages: reviveUrls(messages), maxOutputTokens, abortSignal: signal };
      const { text, finishReason, rawFinishReason, usage } = await generateText(options);
      return { text, finishReason, rawFinishReason, usage };
    };
    const prepare = (settings: object) => {
      const scoped = once ? { once: { ...settings, ...(once !== true && once) } } : settings;
      return prepareStep(this.#session, { args: { dialect: "ai-sdk", context, ...scoped }, hooksKeys }, summarize);
    };
    return prepare({ model: model.modelId }).catch(async (error: TurnlogError) => {
      const own = error.code === "unknown_model" ? await this.#session.stats() : undefined;
      if (!own?.settings.model) throw error;
      // The response of a fallback must not be put down to the session's model.
      return prepare(once ? { model: model.modelId, window: own.window } : {});
    });
  }

  finish({ response, usage, finishReason, rawFinishReason, providerMetadata }: any): Promise<void> {
    const own: ModelMessage[] = response.messages.slice(this.#repeated ?? 0);
    if (this.#repeated !== undefined) this.#repeated = response.messages.length;
    // The results of approved calls come first in version 6, and were stored as input.
    while (own[0]?.role === "tool") own.shift();
    // A stream that brought nothing but an error is a refusal. Stored as an answer, it would spend the remedy.
    const isBare = own.flatMap(partsOf).every(({ type }) => type === "custom");
    if (this.#streamed?.hasFailed && isBare) return this.#save(usage?.inputTokens ? new Unanswered(usage) : undefined);
    const ending = { usage, finishReason, rawFinishReason, providerMetadata };
    return this.#save({ response: { messages: own, modelId: response.modelId }, ...ending });
  }

  /** Stores the part of a response that had arrived. Several callbacks may ask; the later ones wait for the first. */
  async keepStreamed(cause: Cause): Promise<void> {
    const response = this.#streamed?.response(cause);
    if (response) this.#keeping = this.#save(response).catch(this.#report);
    await this.#keeping;
    await this.#live?.end();
  }

  async #save(response: object | undefined): Promise<void> {
    const request = this.#request;
    if (!request) return;
    this.#request = undefined;
    this.#follow(undefined);
    if (!response) return;
    this.#unsaved = () =>
      this.#session.appendResponse(response, { request }).then(
        ({ leftOut }) => (this.#isOvertaken = leftOut),
        (error: TurnlogError) => {
          // A step that failed before it said anything leaves nothing to write again.
          if (error.code !== "provider_error") throw error;
          if (!(response instanceof Unanswered)) this.#report(error);
        },
      );
    await this.#flush();
    await saveEarlyMessage(this.#session);
  }

  #flush(): Promise<unknown> {
    return (this.#saving = (async () => {
      await this.#unsaved?.();
      this.#unsaved = undefined;
    })());
  }

  /** Wraps the model to cap its output and to see refusals, which no callback can do in every version of the SDK. */
  #watch(model: unknown, request: Request): unknown {
    const onError = (error: unknown) => this.#session.recover(error, { request }).catch(() => {});
    const learn = async (error: unknown): Promise<never> => {
      await onError(error);
      throw error;
    };
    const limit = request.params.maxOutputTokens;
    const capped = (params: any) =>
      limit ? { ...params, maxOutputTokens: Math.min(limit, params.maxOutputTokens ?? limit) } : params;
    const live = this.#live;
    const ask = (call: () => unknown): Promise<any> => {
      const asking = () => Promise.resolve(call()).catch(learn);
      return live ? live.ask(request, asking) : asking();
    };
    const middleware = {
      transformParams: async ({ params }: any) => withMarkers(capped(params), request.params),
      wrapGenerate: async ({ doGenerate, params }: any) => {
        const result = await ask(doGenerate);
        live?.received(result, params.abortSignal);
        return result;
      },
      wrapStream: async ({ doStream, params }: any) => {
        const result = await ask(doStream);
        const onBreak = (cause: Cause) => this.keepStreamed(cause);
        const streamed = new Streamed(result.stream, params.abortSignal, { onBreak, onError });
        this.#follow(streamed);
        return { ...result, stream: live?.tap(streamed.stream) ?? streamed.stream };
      },
    };
    return wrapLanguageModel({ model, middleware: [middleware, traced(this.#session, request)] });
  }

  #follow(streamed: Streamed | undefined): void {
    this.#streamed?.detach();
    this.#streamed = streamed;
  }
}
