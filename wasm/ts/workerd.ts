// The entry point for Cloudflare Workers, which compile no WebAssembly at run time.
import { EDGE_MEMORY_BYTES, runIn } from "./driver/engine.js";
import module from "./generated/turnlog_bg.wasm";

export * from "./slim.js";

runIn({ load: () => module, memoryBytes: EDGE_MEMORY_BYTES });
