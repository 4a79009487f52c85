// A Session for the OpenAI Agents SDK.
import { checkSession } from "../../command.js";
import type { Session } from "../../session.js";
import { type AnySession, context, transact, type Write } from "../commands.js";
import { canonical } from "../json.js";
import { decideClearing, decideTransaction, type Transaction, withoutLast } from "./edits.js";
import { toChanges, toItems } from "./items.js";
import { repairer } from "./repairs.js";
import { sha256 } from "./sha256.js";

/** The Agents SDK's `Session`, with transactions and compaction. No method removes anything from the log. */
export interface AgentSession {
  /** The session's thread, and a hash of its tenant and workspace if it has either. */
  getSessionId(): Promise<string>;
  /** What the model is to be sent: the summary of old turns if there is one, then the items since. */
  getItems(limit?: number): Promise<any[]>;
  /** Changes an item of the latest `getItems` that the provider would refuse in its place. */
  prepareHistoryItemForModelInput(item: any): any;
  addItems(items: any[]): Promise<void>;
  /** Rewinds by one item. */
  popItem(): Promise<any>;
  /** Rewinds to the start. */
  clearSession(): Promise<void>;
  /** Applies a change once, however often and from wherever it is retried. */
  applyHistoryTransaction(args: { operationId: string; transaction: Transaction }): Promise<void>;
  /** Appends the provider's compaction item and what it retains. `getItems` then starts there. */
  replaceHistoryWithCompaction(items: any[]): Promise<void>;
  /** Compacts if the context has grown too large, or with `force` at any size. */
  runCompaction(args?: { force?: boolean }): Promise<null>;
}

/** Keeps an agent's conversation in `session`, which needs a model. Pass it to `run` as the `session` option. */
export function agentSession(session: Session<"openai-responses">): AgentSession {
  checkSession(session);
  const write = async (decide: () => Promise<Write>) => void (await transact(session, decide));
  let repair = repairer([]);
  return {
    async getSessionId() {
      // The SDK ties a saved run and a sandbox's memory to this id, and makes a file name of it.
      const { tenant, workspace, thread } = session.address;
      return tenant || workspace ? `${thread}-${(await sha256(canonical([tenant, workspace]))).slice(0, 32)}` : thread;
    },
    async getItems(limit = Infinity) {
      if (!(limit > 0)) return [];
      const items = await liveItems(session);
      repair = repairer(items);
      return items.slice(-limit);
    },
    prepareHistoryItemForModelInput: (item) => repair(item),
    addItems: (items) => write(async () => ({ changes: toChanges(items) })),
    popItem: async () => (await transact(session, () => withoutLast(session, 1))).removed[0],
    clearSession: () => write(() => decideClearing(session)),
    applyHistoryTransaction: (args) => write(() => decideTransaction(session, args)),
    replaceHistoryWithCompaction: (items) =>
      write(async () => {
        const changes = toChanges(items);
        const shown = new Set((await liveItems(session)).map(canonical));
        // The transcript has the retained items already.
        return { changes: changes.map((own, at) => (shown.has(canonical(items[at])) ? hidden(own) : own)) };
      }),
    async runCompaction(args) {
      await (args?.force ? session.compact() : context(session));
      return null;
    },
  };
}

const hidden = <T>(change: T) => ({ ...change, audience: "model" as const });

async function liveItems(session: AnySession) {
  const items = toItems((await context(session)).messages);
  const boundary = items.findLastIndex(({ type }) => type === "compaction");
  return items.slice(Math.max(boundary, 0));
}
