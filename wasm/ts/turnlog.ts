import {
  checkBounds,
  checkFilter,
  checkFunction,
  checkLegacy,
  checkStore,
  objectOf,
  splitSettings,
} from "./driver/arguments.js";
import { catalogText } from "./driver/catalog.js";
import { loadEngine, start } from "./driver/engine.js";
import { Handle } from "./driver/handle.js";
import { openInput } from "./driver/input.js";
import { type Context, Operation } from "./driver/operation.js";
import { type CommandInput, commandJson, keepValuesOf } from "./driver/options.js";
import { splitSecrets } from "./driver/secrets.js";
import { OPEN_RELAY, type Relay } from "./relay/handle.js";
import { impatient } from "./relay/store.js";
import { Session } from "./session.js";
import type { Store, StoreScope } from "./stores/store.js";
import type { ArgumentsOf, CommandName, OptionsOf, ResultOf } from "./types/commands.js";
import type { AnyDialect, Dialect } from "./types/dialects.js";
import type { Nullable } from "./types/nullable.js";
import type { CallOptions, EphemeralOptions, OpenOptions, TurnlogOptions } from "./types/options.js";
import type { Copied, Pruned, RedactedSessions, SessionCards, TenantHits, UsageReport } from "./types/results.js";
import type { Address, Settings } from "./types/settings.js";
import type { Checked, CheckOptions, Imported, ImportOptions, ImportSource } from "./types/transfer.js";

const callOptions = (options: CallOptions | undefined) => keepValuesOf(options, "authority", "onEvent");

/** Null tells the core that there is no store. */
const limitsOf = (store: Store | undefined) =>
  store ? { valueBytes: store.limits?.valueBytes, storeCalls: true, combinedCalls: true } : null;

/** The sessions in one store. It is cheap to make, and holds nothing that needs closing. */
export class Turnlog {
  readonly #options: TurnlogOptions;
  /** The engine has not loaded yet, so each call has it judge these. */
  #constructorKeys: string[];
  #within: CommandInput["within"];

  constructor(options?: TurnlogOptions) {
    const { store, wasm, legacy, waitUntil, catalog, ...unknown } = objectOf("options", options);
    checkStore(store);
    this.#options = { store, wasm, legacy, waitUntil, catalog: catalogText(catalog) };
    this.#constructorKeys = Object.entries(unknown).flatMap(([key, value]) => (value === undefined ? [] : key));
  }

  /**
   * These sessions, for one tenant or one of its workspaces. A string is a thread in that scope, and no address, fork,
   * child or listing can leave it.
   */
  scope(scope: { tenant: string; workspace?: string | undefined }): Turnlog {
    const scoped = new Turnlog(this.#options);
    scoped.#constructorKeys = this.#constructorKeys;
    scoped.#within = [{ ...objectOf("scope", scope) }, ...(this.#within ?? [])];
    return scoped;
  }

  /**
   * Creates the session at `address`, or resumes it. A string is a thread. Any number of handles, in any number of
   * processes, may have one session open. To resume without naming the dialect, give it as a type:
   * `open<"anthropic">(address)`.
   */
  async open<D extends AnyDialect = Dialect, S extends AnyDialect = D>(
    address: Address | string,
    settings?: Settings<D, S>,
    options?: OpenOptions<NoInfer<D>>,
  ): Promise<Session<D>> {
    const { authority, waitUntil, legacy = this.#options.legacy, history, ...rest } = objectOf("options", options);
    const args = {
      address,
      history: history ? { messages: history } : undefined,
      legacy: legacy && { mirror: legacy.mirror, read: legacy.read },
    };
    return this.#open({ args, options: rest }, settings, { authority, waitUntil, legacy });
  }

  /** A session that lives in memory for as long as the returned object does. It neither reads nor writes a store. */
  async ephemeral<D extends AnyDialect = Dialect, S extends AnyDialect = D>(
    settings?: Settings<D, S>,
    options?: EphemeralOptions,
  ): Promise<Session<D>> {
    const { authority, waitUntil, ...rest } = objectOf("options", options);
    return this.#open({ args: { ephemeral: true }, options: rest }, settings, { authority, waitUntil });
  }

  async #open<D extends AnyDialect>(input: CommandInput, settings: Settings<D, any> | undefined, options: OpenOptions) {
    const { handle, opened } = await this.#load(input, settings, options);
    return new Session<D>(handle, opened, this.#within);
  }

  async #load(
    input: CommandInput,
    settings: Settings<any, any> | undefined,
    options: OpenOptions,
    store = this.#options.store,
  ) {
    const { authority, legacy, waitUntil = this.#options.waitUntil } = options;
    checkFunction("waitUntil", waitUntil);
    checkLegacy(legacy);
    const { functions, data } = splitSettings(settings);
    const handle = new Handle({ store, authority, waitUntil }, { ...functions, legacy });
    await loadEngine(this.#options.wasm);
    const opened = await handle.open({
      args: { ...input.args, limits: this.#limits, $catalog: this.#options.catalog },
      options: { ...input.options, settings: data },
      constructorKeys: this.#constructorKeys,
      within: this.#within,
    });
    return { handle, opened };
  }

  /** @internal */
  async [OPEN_RELAY](options: EphemeralOptions): Promise<Relay> {
    const store = this.#options.store && impatient(this.#options.store);
    const { handle } = await this.#load({ args: { ephemeral: true } }, undefined, options, store);
    return (args, context) => handle.run("relay", commandJson({ args: { ...args, limits: this.#limits } }), context);
  }

  /**
   * Copies a list of messages, another harness's transcript or an export into the session at `address`. The format
   * is detected, and a second run adds only what is new.
   */
  async import(
    source: ImportSource | PromiseLike<ImportSource>,
    address: Address | string,
    options?: ImportOptions<AnyDialect>,
  ): Promise<Imported> {
    return this.#read("import", source, { address }, options);
  }

  /**
   * Says what is damaged and what each provider would refuse, in a stored session or in `{ source }`, which is
   * whatever `import` reads. It stores nothing, and a source needs no store.
   */
  async check(
    subject: Address | string | { source: ImportSource | PromiseLike<ImportSource> },
    options?: CheckOptions<AnyDialect>,
  ): Promise<Checked> {
    if (typeof subject === "object" && subject && "source" in subject) {
      // An `address` beside the source must not make the core check a stored session instead.
      const {
        source,
        address: _,
        ...rest
      } = keepValuesOf<typeof subject & CheckOptions & { address?: unknown }>(subject, "source", "dialect");
      return this.#read("check", source, {}, { ...rest, ...objectOf("options", options) });
    }
    // With no address at all, the core would ask for a source.
    return this.#run(
      "check",
      { address: subject ?? ({} as Address) },
      keepValuesOf(options, "authority", "onEvent", "dialect"),
    );
  }

  async #read<Name extends CommandName>(
    command: Name,
    source: unknown,
    args: ArgumentsOf<Name>,
    options: ImportOptions<AnyDialect> | undefined,
  ): Promise<ResultOf<Name>> {
    const [setting, secrets] = splitSecrets(options?.secrets);
    const data = secrets ? { ...options, secrets: setting } : options;
    const input = openInput(source);
    try {
      return await this.#run(command, args, data, { input: input.next, secrets });
    } finally {
      input.cancel();
    }
  }

  /** The whole log as self-contained JSONL, which `import` reads back. For a large one, use `exportStream`. */
  async export(address: Address | string, options?: CallOptions): Promise<string> {
    const parts: string[] = [];
    await this.#run("export", { address }, callOptions(options), { output: (text) => parts.push(text) });
    return parts.join("");
  }

  /** What `export` gives, as UTF-8. The store is read no faster than the stream is. */
  exportStream(address: Address | string, options?: CallOptions): ReadableStream<Uint8Array> {
    const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
    const writer = writable.getWriter();
    const encoder = new TextEncoder();
    const output = (text: string) => writer.write(encoder.encode(text));
    this.#run("export", { address }, callOptions(options), { output })
      .then(
        () => writer.close(),
        (error) => writer.abort(error),
      )
      // Only a reader that has cancelled makes these fail.
      .catch(() => {});
    return readable;
  }

  /** One tenant's sessions, newest first. No tenant means none, never all; no workspace means all of the tenant's. */
  async list(
    scope?: StoreScope,
    options?: CallOptions & Nullable<OptionsOf<"list", "scope">, "cursor">,
  ): Promise<SessionCards> {
    checkBounds(options, "olderThan");
    checkFilter("meta", options?.meta);
    return this.#run("list", { scope: scope ?? {} }, options);
  }

  /** The tokens that one tenant's sessions were billed for, and their cost. The scope is that of `list`. */
  async usage(scope?: StoreScope, options?: CallOptions & OptionsOf<"totalUsage", "scope">): Promise<UsageReport> {
    checkBounds(options, "since", "until");
    return this.#run("totalUsage", { scope: scope ?? {} }, options);
  }

  /** Finds words or a question in all sessions of one tenant, best first. The scope is that of `list`. */
  async search(
    scope: StoreScope | undefined,
    text: string,
    options?: CallOptions & OptionsOf<"searchTenant", "scope" | "text">,
  ): Promise<TenantHits> {
    return this.#run("searchTenant", { scope: scope ?? {}, text }, options);
  }

  /** Throws away the search index of one tenant's sessions, and builds it again. The scope is that of `list`. */
  async reindex(scope?: StoreScope, options?: CallOptions): Promise<ResultOf<"reindex">> {
    return this.#run("reindex", { scope: scope ?? {} }, options);
  }

  /** Removes a session with its snapshots and media. Handles that have it open then fail with `session_gone`. */
  async delete(
    address: Address | string,
    options?: CallOptions & OptionsOf<"delete", "address">,
  ): Promise<ResultOf<"delete">> {
    return this.#run("delete", { address }, keepValuesOf(options, "authority", "onEvent", "children", "dryRun"));
  }

  /** Deletes all sessions of one tenant, or of one of its workspaces. */
  async deleteAll(scope?: StoreScope, options?: CallOptions & OptionsOf<"deleteAll", "scope">): Promise<Pruned> {
    return this.#run("deleteAll", { scope: scope ?? {} }, options);
  }

  /** Deletes one tenant's sessions whose last message is before `olderThan`. A parent stays while a descendant does. */
  async prune(scope: StoreScope | undefined, options: CallOptions & OptionsOf<"prune", "scope">): Promise<Pruned> {
    checkBounds(options, "olderThan");
    return this.#run("prune", { scope: scope ?? {} }, options);
  }

  /** Every tenant that has a session. A scoped `Turnlog` refuses it. */
  async tenants(options?: CallOptions): Promise<ResultOf<"tenants">> {
    return this.#run("tenants", {}, callOptions(options));
  }

  /** Copies the sessions of all tenants into `target` as they are, and reads them back. A second run adds what is new. */
  async copy(target: Store, options?: CallOptions & OptionsOf<"copy">): Promise<Copied> {
    checkStore(target);
    return this.#run("copy", { targetLimits: limitsOf(target) } as ArgumentsOf<"copy">, options, { target });
  }

  /** Erases a text from every session of one tenant, for good. The scope is that of `list`. */
  async redact(
    scope: StoreScope,
    what: { text: string },
    options?: CallOptions & OptionsOf<"redactAll", "scope" | "text">,
  ): Promise<RedactedSessions> {
    const given = { ...objectOf("what to redact", what), ...objectOf("options", options) };
    return this.#run("redactAll", { scope: scope ?? {} }, given);
  }

  get #limits() {
    return limitsOf(this.#options.store);
  }

  async #run<Name extends CommandName>(
    command: Name,
    args: ArgumentsOf<Name>,
    options: CallOptions | undefined,
    context?: Context,
  ): Promise<ResultOf<Name>> {
    const { authority, onEvent, ...rest } = objectOf("options", options);
    checkFunction("onEvent", onEvent);
    const readsModels = ["import", "check", "totalUsage"].includes(command);
    const json = commandJson({
      args: { ...args, limits: this.#limits, $catalog: readsModels ? this.#options.catalog : undefined },
      options: rest,
      constructorKeys: this.#constructorKeys,
      within: this.#within,
    });
    await loadEngine(this.#options.wasm);
    const operation = new Operation<ResultOf<Name>>({ ...context, authority, onEvent, store: this.#options.store });
    start(operation, 0, command, json);
    return operation.result;
  }
}
