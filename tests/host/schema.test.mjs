import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { root } from "../support/environment.mjs";

const source = (path) => readFileSync(join(root, path), "utf8");

for (const store of ["sqlite", "postgres"]) {
  test(`the binary and the npm package create the same tables in ${store}`, () => {
    const constant = new RegExp(`${store.toUpperCase()}_SCHEMA = \`([^\`]+)\``);
    const [, schema] = constant.exec(source("wasm/ts/stores/sql/schema.ts"));
    assert.equal(schema.trim(), source(`host/stores/src/${store}/schema.sql`).trim());
  });
}
