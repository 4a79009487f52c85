// Bundles the page into www/dist.
import * as fs from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const here = fileURLToPath(new URL(".", import.meta.url));
const dist = join(here, "dist");
const example = fs.readFileSync(join(here, "src/example.ts"), "utf8").replace(/^.*\ndeclare .*?\n/s, "");

const { outputFiles, metafile } = await build({
  absWorkingDir: here,
  entryPoints: ["index.html", "icon.svg", "src/main.tsx", "src/styles/page.css", "src/workers/*.ts"].concat(
    fileURLToPath(import.meta.resolve("turnlog/turnlog.wasm")),
  ),
  loader: { ".html": "copy", ".svg": "copy", ".wasm": "copy", ".woff2": "file" },
  tsconfigRaw: { compilerOptions: { jsx: "react-jsx", jsxImportSource: "preact" } },
  define: { EXAMPLE: JSON.stringify(example.trim()) },
  entryNames: "[name]",
  outdir: dist,
  format: "esm",
  target: "es2022",
  bundle: true,
  splitting: true,
  minify: true,
  metafile: true,
  write: false,
});

const bundled = new Set(
  Object.keys(metafile.inputs).flatMap((path) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
);
const licences = [...bundled].sort().map((folder) => {
  return `${folder.split("node_modules/").at(-1)}\n\n${fs.readFileSync(join(here, folder, "LICENSE"), "utf8")}`;
});
const files = new Map(outputFiles.map(({ path, contents }) => [path, Buffer.from(contents)]));
files.set(join(dist, "licences.txt"), Buffer.from(licences.join("\n\n")));

// The host embeds this folder, and is compiled again whenever a file in it is touched.
fs.mkdirSync(dist, { recursive: true });
for (const name of fs.readdirSync(dist)) if (!files.has(join(dist, name))) fs.rmSync(join(dist, name));
for (const [path, bytes] of files) {
  if (!fs.existsSync(path) || !bytes.equals(fs.readFileSync(path))) fs.writeFileSync(path, bytes);
}
