// Makes the JavaScript and the declarations in dist/, around the bindings in dist/generated.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { build } from "esbuild";

/** Each file that a runtime loads costs a cold start about a millisecond, so modules are joined into few. */
export async function bundle() {
  execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "--emitDeclarationOnly"], { stdio: "inherit" });
  const { exports } = JSON.parse(readFileSync("package.json", "utf8"));
  const targets = Object.values(exports).flatMap((to) => (typeof to === "string" ? to : Object.values(to)));
  await build({
    entryPoints: targets.filter((to) => to.endsWith(".js")).map((to) => to.replace(/dist(.*)js$/, "wasm/ts$1ts")),
    outdir: "dist",
    outbase: "wasm/ts",
    bundle: true,
    splitting: true,
    format: "esm",
    target: "es2022",
    packages: "external",
    // Shared chunks lie beside generated/, as the entry points that import it do.
    chunkNames: "[name]-[hash]",
    plugins: [{ name: "bindings", setup: (bundler) => bundler.onResolve({ filter: /\/generated\// }, besideChunks) }],
  });
}

const besideChunks = ({ path }) => ({ path: path.replace(/.*\/generated/, "./generated"), external: true });
