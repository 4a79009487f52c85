// A session as the page shows it: either as it was recorded, or replayed in memory with another window.
import { type Address, memoryStore, type Session, type Store, Turnlog } from "turnlog/slim";
import { USUAL_MODELS } from "../models.js";
import { outline, type Outline, type Target } from "./outline.js";
import { overlay } from "./overlay.js";
import { replay } from "./replay.js";

/** For a model whose window Turnlog does not know. The page says that it is assumed. */
const ASSUMED_WINDOW = 128_000;

export class ShownSession {
  readonly #store: Store;
  readonly address: Address;
  readonly session: Session;
  readonly outline: Outline;
  readonly target: Target;
  readonly isWindowAssumed: boolean;

  private constructor(store: Store, session: Session, read: Outline, target: Target, isWindowAssumed: boolean) {
    this.#store = store;
    this.address = session.address;
    this.session = session;
    this.outline = read;
    this.target = target;
    this.isWindowAssumed = isWindowAssumed;
  }

  static async of(store: Store, address: Address, onProgress = (_share: number) => {}): Promise<ShownSession> {
    const session = await new Turnlog({ store }).open(address, {}, { create: false });
    const [read, { settings, window, tokens }] = await Promise.all([outline(session, onProgress), session.stats()]);
    const { dialect = "anthropic", model = USUAL_MODELS[dialect] } = settings;
    const target = { dialect, model, window: window ?? ASSUMED_WINDOW };
    const view = new ShownSession(store, session, read, target, window === null);
    const next = read.steps.at(-1);
    if (next) {
      // If no request can be made, the page says why when it asks for that step.
      const request = await view.request(next.at, target).catch(() => undefined);
      next.tokens = request?.tokens ?? null;
      next.tokensBefore ??= tokens ?? undefined;
    }
    return view;
  }

  /** The request for `target` from the log as it stood at the entry `at`. */
  async request(at: number, target: Target) {
    const store = overlay(this.#store, this.outline.head);
    const session = await new Turnlog({ store }).open(this.address, {}, { create: false });
    try {
      await session.rewind(at);
      const { body, path, tokens, report } = await session.prepare({ ...target, dryRun: true });
      return { body, path, tokens, report };
    } finally {
      await session.close();
    }
  }

  /** `goOn` hears the sizes so far after each request. If it answers false, there is no result. */
  async replay(window: number, goOn: (sizes: number[]) => Promise<boolean>): Promise<ShownSession | undefined> {
    const { system, tools, recall, maxOutput } = (await this.session.stats()).settings;
    const store = memoryStore();
    const settings = { ...this.target, window, system, tools, recall };
    const reserve = maxOutput && maxOutput < window / 2 ? { maxOutput } : {};
    const into = await new Turnlog({ store }).open(this.address, { ...settings, ...reserve });
    try {
      const sizes: number[] = [];
      for await (const tokens of replay(this.session, this.outline, into)) {
        sizes.push(tokens);
        if (!(await goOn(sizes))) return undefined;
      }
    } finally {
      await into.close();
    }
    return ShownSession.of(store, this.address);
  }
}
