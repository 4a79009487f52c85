// The manual's pages, and the examples in them.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../support/environment.mjs";

export const read = (path) => readFileSync(join(root, path), "utf8");

const docs = readdirSync(join(root, "docs")).filter((name) => name.endsWith(".md"));
export const PAGES = ["README.md", "www/README.md", ...docs.map((name) => `docs/${name}`)];

/** Each fenced block. It is named for its page and line, so that a failure leads back to it. */
export const examples = PAGES.flatMap((page) =>
  [...read(page).matchAll(/^ *```(\w*) ?(\w*)\n([^]*?)^ *```/gm)].map((match) => {
    const [, language, mark, code] = match;
    const line = match.input.slice(0, match.index).split("\n").length;
    return { name: `${page.replace(/\W/g, "-")}-line-${line}`, language, mark, code };
  }),
);
