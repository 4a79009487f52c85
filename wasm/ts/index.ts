// The entry point for browsers, Deno and any runtime that has none of its own.
import { compileEmbedded } from "./driver/embedded.js";
import { runIn } from "./driver/engine.js";

export * from "./slim.js";

runIn({ load: compileEmbedded });
