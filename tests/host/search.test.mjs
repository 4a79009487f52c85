// The search of a tenant, on the command line and over HTTP.
import assert from "node:assert/strict";
import { test } from "node:test";
import { commandLine, fileWith, newStore, startServer } from "../support/host.mjs";
import { user } from "./conversations.mjs";

for (const kind of ["sqlite", "file"]) {
  test(`the command line and the server search one tenant's sessions in a ${kind} store`, async (t) => {
    const turnlog = commandLine(newStore(kind));
    const sessions = [
      ["A grey heron.", "--thread", "one", "--tenant", "acme"],
      ["Two herons,\u001b[2J far away.", "--thread", "two", "--tenant", "acme", "--workspace", "red"],
      ["A grey heron.", "--thread", "theirs", "--tenant", "other"],
    ];
    for (const [text, ...place] of sessions) await turnlog.text(["import", fileWith("a.json", [user(text)]), ...place]);
    const search = (...args) => ["search", ...args, "--tenant", "acme"];

    const printed = await turnlog.text(search("grey herons"));
    assert.match(printed, /^one #\d+ +A grey heron\.\n\[red\] two #\d+  Two herons,.* far away\.\n$/);
    assert.ok(!printed.includes("\u001b"));
    assert.match(await turnlog.text(search("one", "grey")), /^#\d+  A grey heron\.\n$/);
    assert.match(await turnlog.text(search("one", "--ranked", "herons")), /^#\d+  A grey heron\.\n$/);
    assert.equal((await turnlog.json(search("- a heron", "-n", "1"))).hits.length, 1);
    assert.deepEqual(await turnlog.json(["search", "heron"]), { hits: [] });
    assert.equal((await turnlog.run(search("heron", "--role", "user"))).code, 2);
    if (kind === "sqlite") assert.equal(await turnlog.text(["reindex", "--tenant", "acme"]), "Indexed 2 sessions.\n");

    const server = await startServer(t, { store: turnlog.store, args: ["--tenant", "acme"] });
    assert.deepEqual(await server.call("GET /v1/search?text=grey+herons"), await turnlog.json(search("grey herons")));
    const { hits } = await server.call("GET /v1/search?text=heron&workspace=red&limit=5");
    assert.deepEqual(
      hits.map((hit) => hit.address),
      [{ tenant: "acme", workspace: "red", thread: "two" }],
    );
    assert.equal((await server.send("GET /v1/search")).code, "invalid_argument");
  });
}
