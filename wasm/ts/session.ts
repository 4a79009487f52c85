import { checkBounds, checkFunction, checkSignal, objectOf, splitSettings } from "./driver/arguments.js";
import { isResponse, providerError, responseError } from "./driver/failure.js";
import { looks } from "./driver/follow.js";
import type { Handle } from "./driver/handle.js";
import { bytesOf, withTaggedBytes } from "./driver/json.js";
import type { Context } from "./driver/operation.js";
import { type CommandInput, commandJson, keepValuesOf } from "./driver/options.js";
import { type ErrorCode, TurnlogError } from "./error.js";
import type { ArgumentsOf, CommandName, Keyed, OptionsOf, ResultOf } from "./types/commands.js";
import type { AnyDialect, Dialect, Message } from "./types/dialects.js";
import type { FollowEvent } from "./types/events.js";
import type { Inbox } from "./types/inbox.js";
import type * as Core from "./types/generated.js";
import type { Nullable } from "./types/nullable.js";
import type * as Options from "./types/options.js";
import type { ModelCall, PreparedRequest } from "./types/request.js";
import type * as Results from "./types/results.js";
import type { Address, SettingsChange } from "./types/settings.js";

/** A call, or its id. Some providers repeat ids, and then only the call itself names exactly one. */
type CallName = Core.CallName;

/** The options in which a command takes a `CallName`. */
type Naming = "callId" | "name" | "input";

const naming = (call: CallName) =>
  typeof call === "object" && call ? { callId: call.id, name: call.name, input: call.input } : { callId: call };

/** An entry's `seq`, or its id. */
type Target = Core.EntryName;

/** The request that a response or an error answers. By default it is this handle's last. */
type RequestOption = { request?: Pick<PreparedRequest, "basis"> | undefined } & Keyed;

/** The core needs only the request's `basis`. A request that is passed in place of `{ request }` has one too. */
function withBasis(
  options: (RequestOption & Pick<Context, "signal" | "onEvent"> & { basis?: unknown }) | undefined,
): object {
  const { request, basis, ...rest } = keepValuesOf(options, "request", "basis", "signal", "onEvent", "idempotencyKey");
  return { ...(basis ? {} : rest), ...keyOf(options), basis: request?.basis ?? basis };
}

/** For a call that has no other option. Its last argument may be anything, such as the index that `map` adds. */
const keyOf = (options: Keyed | undefined): Keyed => ({ idempotencyKey: options?.idempotencyKey });

/** The core takes the tools of `once` as it takes the session's: as data. It warns of a `run` that cannot be used. */
function asData(options: Options.SendOptions<any> | undefined): object | undefined {
  // The core would see no function, and bytes as their base64.
  if ([options?.context].flat().some((item) => typeof item === "function" || bytesOf(item))) {
    throw new TurnlogError("invalid_argument", "`context` takes text or content parts, and no function or bare bytes.");
  }
  const given = options?.once?.tools;
  if (!Array.isArray(given)) return options;
  const { tools } = splitSettings({ tools: given }).data as { tools: object[] };
  const marked = tools.map((tool, at) => (given[at]?.run ? { ...tool, run: true } : tool));
  return { ...options, once: { ...options?.once, tools: marked } };
}

/** A promise only if a result holds a blob, so that other calls keep their order. */
function withTaggedContents(results: readonly Core.AppendToolResult[]) {
  const contents = results.map((result) => withTaggedBytes(result?.content));
  const joined = (tagged: unknown[]) => results.map((result, at) => ({ ...result, content: tagged[at] }));
  const waits = contents.some((content, at) => content instanceof Promise && content !== results[at]?.content);
  return waits ? Promise.all(contents).then(joined) : joined(contents);
}

const CODES_FOR_UNWRITABLE: Partial<Record<CommandName, ErrorCode>> = {
  append: "invalid_message",
  appendResponse: "invalid_response",
  reconcile: "invalid_message",
  sync: "invalid_message",
};

/**
 * One conversation, in the dialect `D`. Every call sees what other writers have committed, and resolves only when
 * what it wrote is durable. Calls fail with a `TurnlogError`.
 */
export class Session<D extends AnyDialect = Dialect> {
  /** Where the session lives. */
  readonly address: Readonly<Address>;
  /** Whether this opening created it. */
  readonly created: boolean;
  /** What could not be read when it was opened. The session goes on without it. */
  readonly damage: readonly Results.Damage[];
  /** The results of its sub-agents. */
  readonly inbox: Inbox = {
    post: (result) => this.#run("inboxPost", {}, result),
    pending: () => this.#run("inboxPending"),
    deliver: (options) => this.#run("inboxDeliver", {}, keyOf(options)),
  };
  readonly #handle: Handle;
  readonly #within: CommandInput["within"];

  /** @internal */
  constructor(handle: Handle, { address, created, damage }: Core.Opened, within: CommandInput["within"]) {
    this.#handle = handle;
    this.#within = within;
    this.address = address;
    this.created = created;
    this.damage = damage;
  }

  /** Adds a message, or a list of them as one write. */
  append(messages: Message<D> | readonly Message<D>[], options?: Options.AppendOptions): Promise<Results.Appended>;
  /** Adds messages that are in another dialect than the session's. */
  append<M extends AnyDialect>(
    messages: Message<M> | readonly Message<M>[],
    options: Options.AppendOptions & { dialect: M },
  ): Promise<Results.Appended>;
  append(messages: object, options?: Options.AppendOptions): Promise<Results.Appended> {
    return this.#run("append", { messages }, options);
  }

  /**
   * Takes a whole history as a client resends it, and makes the log agree in one write. Messages are matched by meaning.
   * Leading system messages become the setting `system`.
   */
  sync<M extends AnyDialect = D>(
    messages: readonly Message<NoInfer<M>>[],
    options?: { dialect?: M | undefined } & Keyed,
  ): Promise<Results.Synced> {
    return this.#run("sync", { messages }, options);
  }

  /** The next request: repaired, and compacted if it must be. */
  async prepare<T extends AnyDialect = D>(options?: Options.PrepareOptions<T>): Promise<PreparedRequest<T>> {
    const results = Array.isArray(options?.results) ? withTaggedContents(options.results) : undefined;
    const given = results ? { ...options, results: results instanceof Promise ? await results : results } : options;
    return this.#run("prepare", {}, asData(given)) as Promise<PreparedRequest<T>>;
  }

  /** Stores a provider's whole response, with its usage and stop reason. */
  async appendResponse(
    response: object,
    options?: RequestOption & Pick<Core.AppendResponse, "admit">,
  ): Promise<Results.Step> {
    return this.#run("appendResponse", { response }, { ...withBasis(options), admit: options?.admit });
  }

  /** Classifies what an SDK threw, or a refusing `fetch` Response, and records the remedy if there is one. */
  async recover(error: unknown, options?: RequestOption): Promise<Results.Recovery> {
    const described = providerError(isResponse(error) ? await responseError(error) : error);
    return this.#run("recover", { error: described }, withBasis(options));
  }

  /** What the session has learnt from refusals. */
  remedies(): Promise<Results.Remedies> {
    return this.#run("remedies");
  }

  /** Undoes the remedy that `seq` names, or else all of them. */
  unlearn(options?: OptionsOf<"unlearn"> & Keyed): Promise<Results.Remedies> {
    return this.#run("unlearn", {}, options);
  }

  /**
   * Prepares a request, gives it to `call` and stores the response. If the provider refuses the history, it recovers
   * and tries again, a bounded number of times. Unless there is a `summarize` setting, `call` writes summaries too.
   */
  async send<T extends AnyDialect = D>(
    call: ModelCall<NoInfer<T>>,
    options?: Options.SendOptions<T>,
  ): Promise<Results.Step> {
    checkFunction("call", call, { optional: false });
    return this.#run("send", {}, asData(options), call);
  }

  /** Asks a side question. It sees the context and shows in the transcript, but never enters the context. */
  async aside<T extends AnyDialect = D>(
    text: string,
    call: ModelCall<NoInfer<T>>,
    options?: Omit<Options.SendOptions<T>, "say" | "live">,
  ): Promise<Core.AsideAnswer> {
    checkFunction("call", call, { optional: false });
    return this.#run("aside", { text }, asData(options), call);
  }

  /**
   * Answers a call that you ran yourself. `content` is text, a list of the dialect's content parts, or any other JSON.
   * `display` stays with the result in the transcript, and is not sent.
   */
  appendToolResult(
    call: CallName,
    content: unknown,
    options?: OptionsOf<"appendToolResult", Naming | "content"> & Keyed,
  ): Promise<Results.Written> {
    const append = (tagged: unknown) => this.#run("appendToolResult", { ...naming(call), content: tagged }, options);
    const tagged = withTaggedBytes(content);
    return tagged !== content && tagged instanceof Promise ? tagged.then(append) : append(tagged);
  }

  /** Admits calls in order, runs them in parallel and stores every outcome as a result. No call runs twice. */
  runTools(calls: readonly CallName[], options?: Options.RunToolsOptions): Promise<Results.ToolRun> {
    const named = Array.isArray(calls)
      ? calls.map((call) => (call?.id === undefined ? call : { id: call.id, name: call.name, input: call.input }))
      : calls;
    return this.#run("runTools", { calls: named }, options) as Promise<Results.ToolRun>;
  }

  /** Applies the policy to a call that you run yourself, and records the decision. */
  admit(call: CallName, options?: Keyed): Promise<Core.Admission> {
    return this.#run("admit", naming(call), keyOf(options));
  }

  /** Lets one waiting call run, once. */
  approve(call: CallName, options?: OptionsOf<"approve", Naming> & Keyed): Promise<Results.Written> {
    return this.#run("approve", naming(call), options);
  }

  /** Refuses a waiting call. The model is told the reason. */
  deny(call: CallName, options?: (OptionsOf<"deny", Naming> & Keyed) | string): Promise<Results.Written> {
    return this.#run("deny", naming(call), typeof options === "string" ? { reason: options } : options);
  }

  /** The calls that have no result yet. After a restart, give them to `runTools`. */
  pending(): Promise<Results.PendingCall[]> {
    return this.#run("pending") as Promise<Results.PendingCall[]>;
  }

  /** A page of what the user sees. Compaction removes nothing from it. */
  transcript(options?: Options.PageOptions): Promise<Results.Transcript> {
    return this.#run("transcript", {}, options);
  }

  /** The log's own records after the `seq` `after`, for following a session or reading custom entries back. */
  entries(options?: Options.EntriesOptions): Promise<Results.Entries> {
    return this.#run("entries", {}, options);
  }

  /**
   * The entries of every writer that follow the `seq` `after`, and the text of each live answer from its start. It ends
   * when `signal` aborts or the session is closed, and fails with `session_gone` if the session is deleted.
   */
  async *follow(options?: Options.FollowOptions): AsyncGenerator<FollowEvent, void, undefined> {
    const { signal, ...start } = objectOf("options", options);
    checkSignal(signal);
    checkBounds(start, "after");
    for await (const { events } of looks((place) => this.#run("follow", {}, place), start as Core.Follow, signal)) {
      for (const event of events) if (!signal?.aborted) yield event;
    }
  }

  /** Stores JSON of your own under `name`. Neither the model nor the transcript shows it. */
  appendCustom(
    name: string,
    data: unknown,
    options?: Pick<Core.AppendCustom, "id"> & Keyed,
  ): Promise<Core.WrittenOnce> {
    return this.#run("appendCustom", { name, data }, options);
  }

  /** Finds text in the whole log, compacted parts included. With `ranked`, it takes words or a question. */
  search(text: string, options?: Nullable<OptionsOf<"search", "text">, "before">): Promise<Results.SearchResult> {
    return this.#run("search", { text }, options);
  }

  /** Reads an entry back as text, a stretch at a time. */
  read(seq: number, options?: OptionsOf<"read", "seq">): Promise<Results.EntryText> {
    return this.#run("read", { seq }, options);
  }

  /** Compacts now. */
  compact(
    options?: OptionsOf<"compact"> & Keyed & { signal?: AbortSignal | undefined },
  ): Promise<Core.CompactionResult> {
    return this.#run("compact", {}, options);
  }

  /** Keeps a message in every request, word for word. With `parts` or `text` it adds only those to what is pinned. */
  pin(target: Target, options?: OptionsOf<"pin", "target"> & Keyed): Promise<Results.Written> {
    return this.#run("pin", { target }, options);
  }

  /** Lets a pinned message be compacted again. With `parts` or `text` the rest of what is pinned stays so. */
  unpin(target: Target, options?: OptionsOf<"unpin", "target"> & Keyed): Promise<Results.Written> {
    return this.#run("unpin", { target }, options);
  }

  /** Changes what the transcript shows of a message. */
  amend(target: Target, change: Options.Amendment): Promise<Results.Written> {
    return this.#run("amend", { target }, change);
  }

  /**
   * Erases a text, or one entry's content, from all that the store holds of this session. It cannot be undone. Forks and
   * children have copies of their own, which `log.redact` reaches.
   */
  async redact(
    what: { text: string } | { target: Target },
    options?: OptionsOf<"redact", "text" | "target"> & Keyed,
  ): Promise<Results.Redacted> {
    return this.#run("redact", {}, { ...objectOf("what to redact", what), ...objectOf("options", options) });
  }

  /** Undoes everything after the entry `to`, in both views. The log keeps it. */
  rewind(to: Target, options?: Keyed): Promise<Results.Written> {
    return this.#run("rewind", { to }, keyOf(options));
  }

  /** Goes back to one of a row's `versions`, with all that followed it. */
  switchTo(seq: number, options?: Keyed): Promise<Results.Written> {
    return this.#run("switchTo", { seq }, keyOf(options));
  }

  /** Copies the session, up to the entry `at`, to a new address. Open that to go on there. */
  fork(address: Address | string, options?: OptionsOf<"fork", "address"> & Keyed): Promise<Core.Forked> {
    return this.#run("fork", { address }, options);
  }

  /** Ends the turn. A response that calls no tool does so by itself. */
  endTurn(options?: (OptionsOf<"endTurn"> & Keyed) | Results.Status): Promise<Core.EndedTurn> {
    return this.#run("endTurn", {}, typeof options === "string" ? { status: options } : options);
  }

  /**
   * Changes settings, functions included. If any is refused, nothing changes. Calls under way keep the functions that
   * they began with.
   */
  async configure<T extends AnyDialect = D, S extends AnyDialect = T>(
    settings: SettingsChange<T, S>,
  ): Promise<Results.Configured> {
    const { functions, data } = splitSettings(settings);
    const configured = this.#handle.configure({ options: { settings: data }, within: this.#within }, functions);
    return configured as Promise<Results.Configured>;
  }

  /** Sets the title that listings show. */
  setTitle(title: string, options?: Keyed): Promise<Results.Written> {
    return this.#run("setTitle", { title }, keyOf(options));
  }

  /** Sets the object of your own that listings show and filter by. It replaces the one before. */
  setMeta(meta: object, options?: Keyed): Promise<Results.Written> {
    return this.#run("setMeta", { meta: meta as Record<string, unknown> }, keyOf(options));
  }

  /** The object that `setMeta` last set. */
  meta(): Promise<{ meta: Record<string, unknown> }> {
    return this.#run("meta", {});
  }

  /** The session's title, settings and sizes. */
  stats(): Promise<Results.Stats> {
    return this.#run("stats") as Promise<Results.Stats>;
  }

  /** The tokens that the session was billed for, and their cost. */
  async usage(options?: OptionsOf<"usage">): Promise<Results.UsageReport> {
    checkBounds(options, "since", "until");
    return this.#run("usage", {}, options);
  }

  /** The requests that read less from the provider's cache than they could have, and why. It reads the whole log. */
  async cacheReport(options?: OptionsOf<"cacheReport">): Promise<Results.CacheReport> {
    checkBounds(options, "since", "until");
    return this.#run("cacheReport", {}, options);
  }

  /** Stops background work and frees the session's memory now. A session that is never closed loses nothing. */
  close(): Promise<void> {
    return this.#handle.close();
  }

  /** @internal For the other entry points. The symbol is global, because a bundler may load this module twice. */
  [Symbol.for("turnlog.command")](
    command: CommandName,
    { args, options, hooksKeys }: CommandInput,
    model?: ModelCall<any>,
  ) {
    return this.#run(command, args, options, model, hooksKeys);
  }

  #run<Name extends CommandName>(
    command: Name,
    args?: ArgumentsOf<Name>,
    options?: object,
    model?: ModelCall<any>,
    hooksKeys?: CommandInput["hooksKeys"],
  ): Promise<ResultOf<Name>> {
    try {
      const { signal, onEvent, ...rest } = objectOf<Context>("options", options);
      checkSignal(signal);
      checkFunction("onEvent", onEvent);
      const within = args && "address" in args ? this.#within : undefined;
      const json = commandJson({ options: rest, args, within, hooksKeys }, CODES_FOR_UNWRITABLE[command]);
      return this.#handle.run(command, json, { signal, onEvent, model });
    } catch (error) {
      return Promise.reject(error);
    }
  }
}
