// The entry point for Node and Bun. Reading the module's file is far quicker than unpacking the embedded copy.
import { runIn } from "./driver/engine.js";

export * from "./slim.js";

runIn({ load, fillSeed });

async function load(): Promise<WebAssembly.Module> {
  try {
    const { readFileSync } = process.getBuiltinModule("node:fs");
    return new WebAssembly.Module(readFileSync(`${import.meta.dirname}/generated/turnlog_bg.wasm`));
  } catch {
    // A bundler has left the file behind.
    return (await import("./driver/embedded.js")).compileEmbedded();
  }
}

/** Node loads some thirty modules of its own when `crypto` is first touched. */
function fillSeed(seed: Uint8Array): boolean {
  // There the path would name an ordinary file.
  if (process.platform === "win32") return false;
  try {
    const { closeSync, openSync, readSync } = process.getBuiltinModule("node:fs");
    const source = openSync("/dev/urandom", "r");
    const length = readSync(source, seed);
    closeSync(source);
    return length === seed.length;
  } catch {
    return false;
  }
}
