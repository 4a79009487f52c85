import assert from "node:assert/strict";
import { test } from "node:test";
import { memoryStore, TurnlogError } from "turnlog";
import { d1Store, durableObjectStore } from "turnlog/cloudflare";
import { fileStore } from "turnlog/file";
import { postgresStore } from "turnlog/postgres";
import { sqliteStore } from "turnlog/sqlite";

const refusal = (words) => (error) =>
  error instanceof TurnlogError && error.code === "invalid_argument" && error.message.includes(words);

for (const makeStore of [fileStore, sqliteStore, postgresStore, durableObjectStore, d1Store]) {
  test(`${makeStore.name} says what it needs`, () => {
    const wrong = [undefined, null, "", 7, {}, makeStore === fileStore ? new URL("http://127.0.0.1/") : "a.db"];
    for (const argument of wrong) assert.throws(() => makeStore(argument), refusal(`${makeStore.name} needs`));
  });
}

test("a cursor that no store gave is the caller's fault", () => {
  assert.throws(() => memoryStore().list({ scope: {}, limit: 1, cursor: "made up" }), refusal("cursor"));
});
