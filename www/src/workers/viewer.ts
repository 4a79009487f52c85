// Reads sessions for the page. Apart from `remove`, nothing here writes to the visitor's store.
import { expose } from "comlink";
import { indexedDbStore } from "turnlog/indexeddb";
import { type Address, type Listing, Turnlog } from "turnlog/slim";
import { DATABASE } from "../storage.js";
import { cached } from "../viewer/cached.js";
import { jsonLines } from "../viewer/json-lines.js";
import type { Target } from "../viewer/outline.js";
import { spending } from "../viewer/spending.js";
import { ShownSession } from "../viewer/shown-session.js";

/** How long a replay runs before it reports, and lets other calls in. */
const REPLAY_SLICE_MS = 120;

const store = indexedDbStore(DATABASE);
const views = new Map<number, ShownSession>();
let log: Turnlog;
let lastId = 0;
let isReplayWanted = false;

function keep(view: ShownSession) {
  views.set(++lastId, view);
  const { address, target, isWindowAssumed, outline } = view;
  const { lines, steps, head, checked } = outline;
  return { id: lastId, address, target, isWindowAssumed, lines, steps, head, checked };
}

function view(id: number): ShownSession {
  const found = views.get(id);
  if (!found) throw new Error("This view of the session has been replaced.");
  return found;
}

async function list(workspace?: string) {
  const sessions: Listing["sessions"] = [];
  let cursor: string | null = null;
  do {
    const page: Listing = await log.list({ workspace }, { cursor });
    sessions.push(...page.sessions);
    ({ cursor } = page);
  } while (cursor);
  return sessions;
}

const viewer = {
  async start(wasm: WebAssembly.Module) {
    log = new Turnlog({ wasm, store });
    // The first call loads the module, for every `Turnlog` of this worker.
    await log.list();
  },
  list: () => list(),
  async remove(workspace: string) {
    for (const { address } of await list(workspace)) await log.delete(address);
  },
  open: async (address: Address, onProgress: (share: number) => void) =>
    keep(await ShownSession.of(cached(store), address, onProgress)),
  async replay(id: number, window: number, onProgress: (sizes: number[]) => void) {
    isReplayWanted = true;
    let reported = performance.now();
    const replayed = await view(id).replay(window, async (sizes) => {
      if (performance.now() - reported < REPLAY_SLICE_MS) return true;
      onProgress(sizes);
      await new Promise((resolve) => setTimeout(resolve));
      reported = performance.now();
      return isReplayWanted;
    });
    return replayed && keep(replayed);
  },
  abandonReplay: () => void (isReplayWanted = false),
  /** Frees a view that the page no longer shows. Work that is under way on it runs to its end. */
  release: (id: number) => void views.delete(id),
  async request(id: number, at: number, target: Target) {
    const { body, ...request } = await view(id).request(at, target);
    const file = new Blob([body], { type: "application/json" });
    return { ...request, at, target, file, lines: jsonLines(new TextDecoder().decode(body)) };
  },
  search: (id: number, text: string, before: number | null) => view(id).session.search(text, { before }),
  read: (id: number, seq: number, offset: number) => view(id).session.read(seq, { offset }),
  spending: (id: number) => spending(log, view(id).session),
  check: (address: Address) => log.check(address),
};

export type Viewer = typeof viewer;
export type Shown = ReturnType<typeof keep>;
export type ShownRequest = Awaited<ReturnType<Viewer["request"]>>;
expose(viewer);
