// A module hook that lets Node import a .wasm file as edge runtimes do: as a compiled module.
export function load(url, context, nextLoad) {
  if (!url.endsWith(".wasm")) return nextLoad(url, context);
  const source = `import { readFileSync } from "node:fs";
    export default new WebAssembly.Module(readFileSync(new URL(import.meta.url)));`;
  return { format: "module", source, shortCircuit: true };
}
