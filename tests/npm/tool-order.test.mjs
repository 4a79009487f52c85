// The order of the tools, which are the start of the cached prefix.
import assert from "node:assert/strict";
import { test } from "node:test";
import { memoryStore } from "turnlog";
import { bodyOf, openSession, response } from "../support/sessions.mjs";

/** The request of each restart, which passes the next list of tools. */
async function requestsFor(...lists) {
  const [store, requests] = [memoryStore(), []];
  for (const tools of lists) {
    const { session } = await openSession({ tools }, { store });
    await session.send((request) => (requests.push(request), response("OK")), { say: "Go" });
    await session.close();
  }
  return requests;
}

const named = (names) => names.split(" ").map((name) => ({ name }));
const namesIn = (request) => request.params.tools?.map(({ name }) => name).join(" ");

test("tools keep their first order, and new ones come last", async () => {
  const lists = ["zip add move", "move add zip", "new move add zip", "add new zip"].map(named);
  const requests = await requestsFor(...lists, null, named("add zip"));
  assert.deepEqual(requests.map(namesIn), [
    "zip add move",
    "zip add move",
    "zip add move new",
    "zip add new",
    undefined,
    "add zip",
  ]);
  assert.equal(requests[1].report.prefix.stable, true);
});

test("the members of a group keep their first order too", async () => {
  const groups = [
    [{ dialect: "openai-responses", model: "gpt-5.4" }, "tools", { type: "namespace", name: "crm" }],
    [{ dialect: "gemini", model: "gemini-2.5-pro" }, "functionDeclarations", {}],
  ];
  for (const [target, key, group] of groups) {
    const [store, sent] = [memoryStore(), []];
    for (const names of ["b a", "a b", "c a b"]) {
      const tools = [{ native: { ...group, [key]: named(names) } }];
      const { session } = await openSession({ ...target, tools }, { store });
      sent.push(bodyOf(await session.prepare({ say: "Go" })).tools[0][key]);
      await session.close();
    }
    assert.deepEqual(sent, ["b a", "b a", "b a c"].map(named));
  }
});

test("a changed tool keeps its place", async () => {
  const [, { params }] = await requestsFor(named("a b"), [{ name: "b" }, { name: "a", description: "New" }]);
  assert.deepEqual(
    params.tools.map(({ description }) => description),
    ["New", undefined],
  );
});

test("keys in another order change nothing", async () => {
  const tool = (...keys) => [
    { name: "a", parameters: { type: "object", properties: Object.fromEntries(keys.map((key) => [key, {}])) } },
  ];
  const [, second] = await requestsFor(tool("x", "y"), tool("y", "x"));
  assert.deepEqual(Object.keys(bodyOf(second).tools[0].input_schema.properties), ["x", "y"]);
});

test("a cache marker on the last tool stays last", async () => {
  const marked = (names) =>
    named(names).map((tool, at, all) => ({
      native: {
        ...tool,
        input_schema: { type: "object" },
        cache_control: all[at + 1] ? undefined : { type: "ephemeral" },
      },
    }));
  const requests = await requestsFor(marked("a b c"), marked("c b a"), marked("d c b a"));
  const markers = requests.map(({ params }) =>
    params.tools.map(({ name, cache_control }) => name + (cache_control ? "*" : "")).join(" "),
  );
  assert.deepEqual(markers, ["a b c*", "a b c*", "a b c d*"]);
  assert.equal(requests[1].report.prefix.stable, true);
});
