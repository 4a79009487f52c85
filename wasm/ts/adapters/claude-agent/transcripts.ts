// Where the SDK's keys lie among Turnlog's addresses.
import { TurnlogError } from "../../error.js";
import type { Turnlog } from "../../turnlog.js";
import type { AuthorityOptions } from "../../types/options.js";
import type { AnySession } from "../commands.js";

type Owner = AuthorityOptions & { tenant?: string | undefined };

export interface Key {
  projectKey: string;
  sessionId: string;
  subpath?: string | undefined;
}

function checked(name: keyof Key, value: unknown): string {
  if (typeof value === "string" && !/\p{Surrogate}/u.test(value)) return value;
  throw new TurnlogError("invalid_address", `\`${name}\` must be well-formed text. Pass the key that the SDK gave.`);
}

export const mainWorkspace = (projectKey: string) => `claude-agent:${checked("projectKey", projectKey)}`;

export const subWorkspace = (key: Key) =>
  `claude-agent/${encodeURIComponent(checked("sessionId", key?.sessionId))}:${checked("projectKey", key.projectKey)}`;

/** The sessions behind the SDK's keys. Work on one key runs in the order of its calls. */
export class Transcripts {
  readonly #log: Turnlog;
  readonly #options: Owner;
  readonly #queues = new Map<string, Promise<unknown>>();

  constructor(log: Turnlog, options: Owner) {
    this.#log = log;
    this.#options = options;
  }

  #address(key: Key) {
    const { tenant } = this.#options;
    if (key?.subpath === undefined) return { tenant, workspace: mainWorkspace(key?.projectKey), thread: key.sessionId };
    if (key.subpath === "") throw new TurnlogError("invalid_address", "`subpath` is empty. Leave it out instead.");
    return { tenant, workspace: subWorkspace(key), thread: key.subpath };
  }

  async #inOrder<T>(key: Key, work: () => Promise<T>): Promise<T> {
    const name = JSON.stringify(this.#address(key));
    const result = (this.#queues.get(name) ?? Promise.resolve()).then(work, work);
    this.#queues.set(name, result);
    try {
      return await result;
    } finally {
      if (this.#queues.get(name) === result) this.#queues.delete(name);
    }
  }

  /** Gives null if there is no such transcript. */
  use<T>(key: Key, create: boolean, work: (session: AnySession) => Promise<T>): Promise<T | null> {
    return this.#inOrder(key, async () => {
      let session;
      try {
        session = await this.#log.open(this.#address(key), {}, { create, authority: this.#options.authority });
        return await work(session);
      } catch (error) {
        const { code } = error as TurnlogError;
        if (!create && (code === "session_not_found" || code === "session_gone")) return null;
        throw error;
      } finally {
        await session?.close();
      }
    });
  }

  delete(key: Key): Promise<unknown> {
    return this.#inOrder(key, () => this.#log.delete(this.#address(key), { authority: this.#options.authority }));
  }

  async list(workspace: string): Promise<{ sessionId: string; mtime: number }[]> {
    const { tenant, authority } = this.#options;
    const times = new Map<string, number>();
    let cursor: string | null = null;
    do {
      const page = await this.#log.list({ tenant, workspace }, { authority, cursor, limit: 1000 });
      for (const { address, time } of page.sessions) if (address) times.set(address.thread, Math.floor(time));
      cursor = page.cursor;
    } while (cursor);
    return [...times].map(([sessionId, mtime]) => ({ sessionId, mtime }));
  }
}
