// What earlier releases stored must open whole and take appends. scripts/make-fixtures.mjs makes the fixtures.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { gunzipSync } from "node:zlib";
import { Turnlog } from "turnlog";
import { root } from "../support/environment.mjs";
import { commandLine } from "../support/host.mjs";
import { bodyTextOf, failsWith, textsOf, user } from "../support/sessions.mjs";
import { readAll, sha256 } from "./support/fixture-reading.mjs";
import { fixtureStores } from "./support/fixture-stores.mjs";
import { addressOf } from "./support/logs.mjs";

const FIXTURES = join(root, "tests/stores/fixtures");
const expectedOf = (version) => JSON.parse(readFileSync(join(FIXTURES, version, "expected.json")));
const imagesIn = (body) => [...body.matchAll(/"data":"(.*?)"/g)].map(([, data]) => sha256(data));

for (const version of readdirSync(FIXTURES)) {
  const { tenant, imageSha256, views, records } = expectedOf(version);
  const { address } = views.main;

  describe(`format ${version}`, () => {
    for (const { file, options, start } of fixtureStores) {
      test(`${file} opens whole, and takes appends`, options, async (t) => {
        const { store, spec, stop } = await start(gunzipSync(readFileSync(join(FIXTURES, version, `${file}.gz`))));
        t.after(() => stop?.());
        for (const name of ["snapshot", "checkpoint-1024", "index-0-0-x"])
          assert.ok(await store.get({ address: addressOf(address.thread, address), name }), name);

        const log = new Turnlog({ store });
        const host =
          spec && ((...args) => commandLine(spec).text([...args, "--tenant", tenant, "--workspace", "docs"]));
        assert.deepEqual(await readAll(log, tenant), { views, records: records[file] });
        for (const thread of host ? Object.keys(views) : [])
          assert.equal(await host("export", thread), await log.export(views[thread].address));

        // With room to spare, so that no later rule of compaction changes what is sent.
        const session = await log.open(address, { window: 200_000 });
        assert.deepEqual(session.damage, []);
        assert.equal((await session.append(user("Note 0."), { id: "note", audience: "model" })).repeated, true);
        await failsWith("id_conflict", session.append(user("Another note"), { id: "note#1" }));
        const bodies = [bodyTextOf(await session.prepare({ say: "From Node" }))];
        if (host) bodies.push(await host("prepare", address.thread, "--say", "From the host"));
        for (const body of bodies) {
          assert.match(body, /Never touch the vendor folder.*Delivered.*From Node/s);
          assert.deepEqual(imagesIn(body), [imageSha256, imageSha256]);
        }
        const added = (await textsOf(await log.open(address))).filter((text) => text.startsWith("From "));
        assert.deepEqual(added, host ? ["From Node", "From the host"] : ["From Node"]);
        await session.close();
      });
    }
  });
}

test("the fixture of the current format holds every type of entry that docs/format.md lists", async () => {
  const session = await new Turnlog().ephemeral();
  const version = `v${(await session.entries()).entries[0].format}`;
  const [table] = /^\| Type \|[^]*?\n\n/m.exec(readFileSync(join(root, "docs/format.md"), "utf8"));
  const listed = table.match(/(?<=^\| [^|]*`)[\w-]+(?=`)/gm);
  const held = new Set(Object.values(expectedOf(version).views).flatMap(({ types }) => Object.keys(types)));
  // A spilled record is read as the entry that it stands for.
  const files = gunzipSync(readFileSync(join(FIXTURES, version, "files.json.gz"))).toString();
  if (files.includes('\\"type\\":\\"spilled\\"')) held.add("spilled");
  // These types are newer than the stores' fixtures. The tests of each feature read the exports that hold them.
  for (const [type, name] of Object.entries({
    switch: "switches.jsonl",
    usage: "usage.jsonl",
    redaction: "redaction.jsonl",
    receipt: "receipts.jsonl",
  }))
    if (readFileSync(join(root, "tests/stores/exports", name), "utf8").includes(`"type":"${type}"`)) held.add(type);
  assert.deepEqual([...held].toSorted(), listed.toSorted());
});
