// Builds the npm package into dist/. With --quick the WebAssembly is incremental and lightly optimised.
import * as fs from "node:fs";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { bundle } from "./bundle.mjs";
import { compileToWasm, digest, glueProgram, run } from "./wasm.mjs";

const quick = process.argv.includes("--quick");
process.chdir(fileURLToPath(new URL("..", import.meta.url)));

/** Gives the folder with the bindings and the module, which are made again only if their inputs have changed. */
function generateBindings(module) {
  const folder = `target/npm/bindings-${quick ? "quick" : "release"}`;
  const glue = glueProgram();
  const stamp = `${folder}.${digest(fs.readFileSync(module), fs.readFileSync("scripts/build.mjs"), glue)}`;
  if (fs.existsSync(`${folder}.stamp`) && fs.readFileSync(`${folder}.stamp`, "utf8") === stamp) return folder;
  fs.rmSync(`${folder}.stamp`, { force: true });
  run(glue, [module, folder, ...(quick ? [] : ["--strip"])]);

  const gzipped = gzipSync(fs.readFileSync(`${folder}/turnlog_bg.wasm`), { level: quick ? 1 : 9 });
  fs.writeFileSync(`${folder}/embedded.js`, `export default "${gzipped.toString("base64")}";\n`);
  fs.writeFileSync(`${folder}.stamp`, stamp);
  console.log(`WebAssembly: ${Math.round(gzipped.length / 1000)} KB gzipped`);
  return folder;
}

const bindings = generateBindings(`${compileToWasm(quick ? "quick" : "wasm")}/turnlog_wasm.wasm`);
fs.rmSync("dist", { recursive: true, force: true });
fs.cpSync(bindings, "dist/generated", { recursive: true });
fs.cpSync("core/src/provider/catalog/catalog.json", "dist/catalog.json");
await bundle();
