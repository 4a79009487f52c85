// Turnlog runs in workers alone, so that no session is large enough to hold the page up.
import { type Remote, wrap } from "comlink";
import type { Viewer } from "../workers/viewer.js";

export interface Running<T> {
  calls: Remote<T>;
  /** Ends it at once, whatever it is doing. Its calls under way never settle. */
  kill(): void;
}

const wasm = fetch("turnlog_bg.wasm").then(async (response) => WebAssembly.compile(await response.arrayBuffer()));

export async function startWorker<T>(name: "agent" | "importer" | "viewer"): Promise<Running<T>> {
  const worker = new Worker(`${name}.js`, { type: "module", name });
  const failed = new Promise<never>((_, reject) => {
    worker.onerror = () => reject(new Error(`The worker ${name}.js did not load. Is the server still running?`));
  });
  const calls = wrap<{ start(wasm: WebAssembly.Module): void }>(worker);
  await Promise.race([failed, wasm.then((module) => calls.start(module))]);
  return { calls: calls as unknown as Remote<T>, kill: () => worker.terminate() };
}

const running = startWorker<Viewer>("viewer");

export const askViewer = async <T>(ask: (viewer: Remote<Viewer>) => Promise<T>) => ask((await running).calls);
