import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { root } from "../support/environment.mjs";
import { runNode } from "../support/process.mjs";
import { createProject, manifest, needsTools, pack, tool } from "./support.mjs";

const REPORT = join(root, "wasm/exports.txt");
const read = (path) => readFileSync(path, "utf8");
const entryPoints = Object.entries(manifest.exports)
  .map(([name, target]) => [`turnlog${name.slice(1)}`, join(root, target.default ?? target)])
  .filter(([, file]) => file.endsWith(".js"));

const asType = (one) => (one.kind === "class" ? { ...one, kind: "type" } : one);

/** The exports of a compiled module, types included, from its declarations. */
function exportsOf(file) {
  const text = read(file.replace(/\.js$/, ".d.ts"));
  const declarations = /(\*\/\n)?^(export )?(?:declare )?(?:abstract )?(class|function|const|interface|type) (\w+)/gm;
  const own = [...text.matchAll(declarations)].flatMap(([, comment, exported, kind, name]) => {
    if (exported) return [{ name, kind, comment }];
    return text.includes(`export type { ${name} };`) ? [asType({ name, kind, comment })] : [];
  });
  const passedOn = [...text.matchAll(/^export (type )?(\*|{[^}]*}) from "(.+)";/gm)].flatMap(
    ([, type, names, from]) => {
      const all = exportsOf(join(dirname(file), from)).map((one) => (type ? asType(one) : one));
      return names === "*" ? all : all.filter(({ name }) => names.split(/\W+/).includes(name));
    },
  );
  return [...own, ...passedOn];
}

/** Everything that importing `file` loads. */
function importsOf(file, found = new Set()) {
  for (const [, specifier] of read(file).matchAll(/^(?:import|export)\b(?:[^;"]* from)? "([^"]+)";/gm)) {
    const target = specifier.startsWith(".") ? join(dirname(file), specifier) : specifier;
    if (!found.has(target) && found.add(target) && target !== specifier) importsOf(target, found);
  }
  return found;
}

test("the WebAssembly is at most 1,380 KB gzipped", (t) => {
  const bytes = gzipSync(readFileSync(join(root, manifest.exports["./turnlog.wasm"])), { level: 9 }).length;
  t.diagnostic(`${bytes} bytes`);
  assert.ok(bytes <= 1_380_000, `It has ${bytes} bytes. Only \`make build\` makes the one that ships.`);
});

test("the installed package is at most 5.9 MB, and brings no other", async (t) => {
  const { unpackedSize } = await pack();
  t.diagnostic(`${unpackedSize} bytes`);
  const installed = readdirSync(join(await createProject(), "node_modules"));
  assert.deepEqual(
    installed.filter((name) => !name.startsWith(".")),
    ["turnlog"],
  );
  assert.ok(unpackedSize <= 5_900_000, `It has ${unpackedSize} bytes.`);
});

test("only the file store imports from Node, and only an adapter imports its framework", () => {
  const outside = entryPoints.flatMap(([name, file]) => {
    const specifiers = [...importsOf(file)].filter((target) => !target.startsWith(root));
    return [...new Set(specifiers.map((specifier) => `${name}: ${specifier.replace(/^node:.*/, "Node")}`))];
  });
  assert.deepEqual(outside.toSorted(), [
    "turnlog/agents: turnlog",
    "turnlog/ai-sdk: ai",
    "turnlog/claude-agent: @anthropic-ai/claude-agent-sdk",
    "turnlog/file: Node",
  ]);
});

test("every export has a doc comment", () => {
  const bare = entryPoints.flatMap(([, file]) => exportsOf(file)).filter(({ comment }) => !comment);
  assert.deepEqual([...new Set(bare.map(({ name }) => name))], []);
});

test("the exported names are those of wasm/exports.txt (UPDATE=1 rewrites it)", () => {
  const lists = entryPoints.map(([name, file]) => {
    return [name, [...new Set(exportsOf(file).map((own) => `  ${own.kind} ${own.name}`))].toSorted().join("\n")];
  });
  const sections = lists.map(([name, list]) => {
    const [first] = lists.find(([, other]) => other === list);
    return `${name}\n${first === name ? list : `  as ${first}`}\n`;
  });
  if (process.env.UPDATE) writeFileSync(REPORT, sections.join("\n"));
  assert.equal(sections.join("\n"), read(REPORT));
});

test("publint finds nothing", needsTools, async () => {
  const folder = join(await createProject(), "node_modules/turnlog");
  await runNode([tool("publint/src/cli.js"), "run", folder, "--strict", "--pack", "false"]);
});

test("are-the-types-wrong finds nothing for ES modules and bundlers", needsTools, async () => {
  const options = [
    "--profile",
    "esm-only",
    "--no-definitely-typed",
    "--exclude-entrypoints",
    "turnlog.wasm",
    "catalog.json",
  ];
  await runNode([tool("@arethetypeswrong/cli/dist/index.js"), (await pack()).path, ...options]);
});
