import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { root } from "../support/environment.mjs";

const source = (path) => readFileSync(join(root, path), "utf8");

const SCHEMAS = [
  { what: "tables", suffix: "SCHEMA", inPackage: "schema.ts", inBinary: "schema.sql" },
  { what: "search index", suffix: "SEARCH_SCHEMA", inPackage: "search-schema.ts", inBinary: "search.sql" },
];

for (const store of ["sqlite", "postgres"]) {
  for (const { what, suffix, inPackage, inBinary } of SCHEMAS) {
    test(`the binary and the npm package create the same ${what} in ${store}`, () => {
      const constant = new RegExp(`${store.toUpperCase()}_${suffix} = \`([^\`]+)\``);
      const [, schema] = constant.exec(source(`wasm/ts/stores/sql/${inPackage}`));
      assert.equal(schema.trim(), source(`host/stores/src/${store}/${inBinary}`).trim());
    });
  }
}
