// A SessionStore for the Claude Agent SDK. Its agent builds its own context, so its lines are kept as custom entries.
import { TurnlogError } from "../../error.js";
import type { Turnlog } from "../../turnlog.js";
import type { AuthorityOptions } from "../../types/options.js";
import type { Damage } from "../../types/results.js";
import { append, checkLines, type Line, load, summaryOf } from "./lines.js";
import { type Key, mainWorkspace, subWorkspace, Transcripts } from "./transcripts.js";

/** The Claude Agent SDK's `SessionStore`, with every optional method. */
export interface ClaudeSessionStore {
  append(key: Key, entries: Line[]): Promise<void>;
  load(key: Key): Promise<Line[] | null>;
  listSessions(projectKey: string): Promise<{ sessionId: string; mtime: number }[]>;
  listSessionSummaries(
    projectKey: string,
  ): Promise<{ sessionId: string; mtime: number; data: Record<string, unknown> }[]>;
  delete(key: Key): Promise<void>;
  listSubkeys(key: Omit<Key, "subpath">): Promise<string[]>;
}

/** For `sessionStore`. */
export interface SessionStoreOptions extends AuthorityOptions {
  /** Whose transcripts these are. */
  tenant?: string | undefined;
  /** Told of each damaged line, which `load` then leaves out. Without it, `load` fails with `log_damaged`. */
  onDamage?: ((damage: Damage) => unknown) | undefined;
}

/** Keeps the Claude Agent SDK's transcripts in `log`. Pass it as the `sessionStore` option. */
export function sessionStore(log: Turnlog, options: SessionStoreOptions = {}): ClaudeSessionStore {
  if (typeof log?.open !== "function") {
    throw new TurnlogError("invalid_argument", "This is no Turnlog. Pass `new Turnlog({ store })`.");
  }
  const transcripts = new Transcripts(log, options);
  const listSessions = (projectKey: string) => transcripts.list(mainWorkspace(projectKey));
  const listSubkeys = async (key: Key) => (await transcripts.list(subWorkspace(key))).map(({ sessionId }) => sessionId);
  return {
    async append(key, entries) {
      const lines = checkLines(entries);
      if (lines.length > 0) await transcripts.use(key, true, (session) => append(session, key, lines));
    },
    load: (key) => transcripts.use(key, false, (session) => load(session, options.onDamage)),
    listSessions,
    listSubkeys,
    async listSessionSummaries(projectKey) {
      const summaries = [];
      for (const { sessionId, mtime } of await listSessions(projectKey)) {
        const key = { projectKey, sessionId };
        const summary = await transcripts.use(key, false, (session) => summaryOf(session, key));
        if (summary) summaries.push({ sessionId, mtime, data: summary.data as Record<string, unknown> });
      }
      return summaries;
    },
    async delete(key) {
      // The main transcript goes last, so that a deletion which is cut short is still listed and can be repeated.
      const subpaths = key?.subpath === undefined ? await listSubkeys(key) : [];
      for (const subpath of [...subpaths, key.subpath]) await transcripts.delete({ ...key, subpath });
    },
  };
}
