// Runs the harness. The page may kill this worker at any moment, or start a second one on the same session.
import { expose } from "comlink";
import { indexedDbStore } from "turnlog/indexeddb";
import { type Store, Turnlog } from "turnlog/slim";
import type { Endpoint } from "../agent/endpoint.js";
import { Harness } from "../agent/harness.js";
import { placeOpening } from "../agent/opening.js";
import { DATABASE } from "../storage.js";

let log: Turnlog;
let harness: Harness;
let conflicts = 0;

function countingConflicts(store: Store): Store {
  return {
    ...store,
    async append(request) {
      const hasLanded = await store.append(request);
      if (!hasLanded) conflicts++;
      return hasLanded;
    },
  };
}

const agent = {
  start(wasm: WebAssembly.Module) {
    log = new Turnlog({ wasm, store: countingConflicts(indexedDbStore(DATABASE)) });
    harness = new Harness(log);
  },
  /** False if the session was there already. */
  async open() {
    const isNew = await placeOpening(log);
    await harness.open();
    return isNew;
  },
  standing: () => harness.standing(),
  step: () => harness.step(),
  abort: () => harness.abort(),
  say: (text: string) => harness.say(text),
  useEndpoint: (endpoint: Endpoint | undefined) => void (harness.endpoint = endpoint),
  onDeploy: (listener: () => void) => void (harness.onDeploy = listener),
  approve: (callId: string) => harness.session.approve(callId),
  deny: (callId: string) => harness.session.deny(callId, { reason: "The user said no." }),
  pending: () => harness.session.pending(),
  runTools: (callIds: string[]) => harness.session.runTools(callIds),
  stats: () => harness.session.stats(),
  /** A message for the transcript alone. */
  note: (content: string) => harness.session.append({ role: "user", content }, { audience: "user" }),
  /** How many of this worker's appends have found that another writer came first. */
  conflicts: () => conflicts,
  async compactWithSummarizerDown() {
    harness.isSummarizerDown = true;
    return harness.session.compact().finally(() => (harness.isSummarizerDown = false));
  },
};

export type Agent = typeof agent;
expose(agent);
