// What the manual refers to exists, and what exists is in the manual.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { Turnlog } from "turnlog";
import { root } from "../support/environment.mjs";
import { examples, PAGES, read } from "./pages.mjs";

const prose = (page) => read(page).replace(/```[^]*?```/g, "");
const anchorsOf = (page) =>
  (prose(page).match(/(?<=^#+ ).*/gm) ?? []).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

/** Fails with every match of `pattern`, in the text of any page, for which `holds(page, ...groups)` is false. */
function checkAll(textOf, pattern, holds) {
  const found = PAGES.flatMap((page) => [...textOf(page).matchAll(pattern)].map((match) => [page, ...match.slice(1)]));
  assert.ok(found.length > 0);
  assert.deepEqual(
    found.filter((match) => !holds(...match)),
    [],
  );
}

const missingFrom = (page, texts) => texts.filter((text) => !read(page).includes(text));

test("every link within the repository leads to a file, and to its heading", () => {
  const withoutCode = (page) => prose(page).replace(/`[^`\n]*`/g, "");
  checkAll(withoutCode, /\]\((?!\w+:)([^)#]*)#?([^)]*)\)/g, (page, path, anchor) => {
    const target = path ? join(dirname(page), path) : page;
    return existsSync(join(root, target)) && (!anchor || anchorsOf(target).includes(anchor));
  });
});

test("every source path that a page names exists", () => {
  checkAll(
    read,
    /(?<=[`= ])((?:core|host|wasm|tests|scripts|examples|bench)\/[a-z\d_/.-]*[a-z\d])(?=[` \n])/g,
    (_, path) => existsSync(join(root, path)),
  );
});

test("every make target that a page names exists", () => {
  checkAll(read, /(?:`|^)make ([a-z-]+)/gm, (_, target) => new RegExp(`^${target}:`, "m").test(read("Makefile")));
});

test("every example is in a language that a test checks, and JSON parses", () => {
  for (const { name, language, code } of examples) {
    assert.ok(["ts", "js", "rust", "toml", "sh", "json", "jsonl", "text", ""].includes(language), name);
    const values = { json: [code], jsonl: code.trimEnd().split("\n") }[language] ?? [];
    for (const value of values) assert.doesNotThrow(() => JSON.parse(value), name);
  }
});

test("the README links every page", () => {
  assert.deepEqual(
    missingFrom(
      "README.md",
      PAGES.filter((page) => page.startsWith("docs/")),
    ),
    [],
  );
});

test("the API page names every method and entry point", async () => {
  const log = new Turnlog();
  const methods = [log, await log.ephemeral()].flatMap((one) => Object.getOwnPropertyNames(Object.getPrototypeOf(one)));
  const calls = methods.filter((name) => name !== "constructor").map((name) => `\`${name}(`);
  const entryPoints = read("wasm/exports.txt")
    .match(/^\S+/gm)
    .map((name) => `\`${name}\``);
  assert.deepEqual(missingFrom("docs/api.md", [...calls, ...entryPoints]), []);
});

test("the page of errors lists exactly the codes of the type ErrorCode", () => {
  const [declared] = /type ErrorCode =[^;]*/.exec(read("wasm/ts/types/generated.ts"));
  assert.deepEqual(read("docs/errors.md").match(/(?<=^\| `)\w+/gm), declared.match(/(?<=\| ")\w+/g));
});
