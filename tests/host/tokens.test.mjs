import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { renameSync, rmSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { test } from "node:test";
import { commandLine, fileWith, startServer } from "../support/host.mjs";
import { ACME, eventually, RIVAL, twoTenants, WORK } from "./tenants.mjs";

const [NEW, OPERATOR] = ["new-0123456789abcdef", "operator-0123456789abcdef"];

function tokensFile(content) {
  const path = fileWith("tokens", "");
  writeFileSync(path, content);
  return path;
}

const tenantOf = async (server, token) => (await server.as(token).send(`PUT ${WORK}`)).json.address?.tenant;
const utf16 = (text) => Buffer.from(`\ufeff${text}`, "utf16le");

for (const [what, content, tenants = ["acme", "rival"]] of [
  ["comments after tenants", `${ACME} acme # laptop\n  # ${NEW} gone\n${RIVAL}\trival\t#`],
  ["CR line ends", `# Two\r${ACME} acme\r${RIVAL} rival\r`],
  ["UTF-16", utf16(`${ACME} acme\r\n${RIVAL} rival\r\n`)],
  ["UTF-16 in the other order", utf16(`${ACME} acme\n${RIVAL} rival`).swap16()],
  ["two files joined", `\ufeff${ACME} acme\n\ufeff${RIVAL} rival\n`],
  ["a comment in Latin-1", Buffer.from(`${ACME} acme # Jürgen\n${RIVAL} rival`, "latin1")],
  ["unusual names", `${ACME} "Acme # Söhne" # quoted\n${RIVAL} c#`, ["Acme # Söhne", "c#"]],
]) {
  test(`a file of tokens with ${what} names the right tenants`, async (t) => {
    const server = await startServer(t, { args: ["--tokens", tokensFile(content)] });
    const found = await Promise.all([ACME, RIVAL, NEW].map((token) => tenantOf(server, token)));
    assert.deepEqual(found, [...tenants, undefined]);
  });
}

for (const [what, line] of [
  ["a third word", `${RIVAL} rival ${NEW}`],
  ["no tenant", RIVAL],
  ["a comment for a tenant", `${RIVAL} # rival`],
  ["a number after its tenant", `${RIVAL} Store #1`],
  ["a tenant in single quotes", `${RIVAL} 'rival'`],
  ["a tenant in curly quotes", `${RIVAL} “rival”`],
  ["a token in quotes", `"${RIVAL}" rival`],
  ["a comma after its token", `${RIVAL}, rival`],
  ["a token for a tenant", `${RIVAL} ${ACME}`],
  ["an open quote", `${RIVAL} "rival`],
  ["an empty tenant", `${RIVAL} ""`],
  ["a control character", `${RIVAL} ri\u001bval`],
  ["a line separator", `${RIVAL} rival\u2028${NEW} new`],
  ["a tenant in Latin-1", Buffer.from(`${RIVAL} Söhne`, "latin1")],
]) {
  test(`a line with ${what} is refused by its number, and not quoted`, async () => {
    const tokens = tokensFile(Buffer.concat([Buffer.from(`${ACME} acme\r\r\n`), Buffer.from(line)]));
    const { code, stderr } = await commandLine().run(["serve", "--tokens", tokens], { timeout: 60_000 });
    assert.equal(code, 2);
    assert.match(stderr, /line 3 must be/);
    assert.doesNotMatch(stderr, /0123456789/);
  });
}

test("once an operator's token is set, it alone reads the metrics, and it reads nothing else", async (t) => {
  const server = await twoTenants(t, { args: ["--operator-tokens", tokensFile(`${OPERATOR} # Prometheus\n`)] });
  const statuses = (route) =>
    Promise.all([OPERATOR, ACME, undefined].map(async (token) => (await server.as(token).send(route)).status));
  assert.deepEqual(await statuses("GET /metrics"), [200, 403, 401]);
  assert.deepEqual(await statuses("GET /v1/sessions"), [403, 200, 401]);
});

test("tokens are read again when their file changes, and a revoked one's followers end", async (t) => {
  const server = await twoTenants(t);
  const [revoked, kept] = await Promise.all([server.acme, server.rival].map(({ follow }) => follow(`${WORK}/events`)));
  renameSync(tokensFile(`${NEW} acme\n${RIVAL} rival\n`), server.tokens);
  await eventually("the new token holds", async () => (await tenantOf(server, NEW)) === "acme");
  assert.equal((await server.acme.send(`GET ${WORK}`)).status, 401);
  while (!(await revoked.next()).done);
  await server.rival.call(`PUT ${WORK}/title`, { title: "Later" });
  while ((await kept.next()).value.data.type !== "title");

  writeFileSync(server.tokens, "# Nobody\n");
  await eventually("the last token is revoked", async () => (await tenantOf(server, NEW)) === undefined);
});

test("a file that has become invalid, empty or is gone is logged, and the earlier tokens hold", async (t) => {
  const server = await twoTenants(t);
  writeFileSync(server.tokens, `${NEW} new\n${RIVAL}\n`);
  await eventually("the line is named", () => /"tokens_refused".*line 2/.test(server.log()));
  writeFileSync(server.tokens, "");
  await eventually("it is found empty", () => /"tokens_refused".*is empty/.test(server.log()));
  rmSync(server.tokens);
  await eventually("the file is missed", () => /"tokens_refused".*No such file/.test(server.log()));
  assert.deepEqual([await tenantOf(server, RIVAL), await tenantOf(server, NEW)], ["rival", undefined]);
  assert.doesNotMatch(server.log(), /0123456789/);
});

test("SIGHUP does not stop a server that has tokens, and still stops one that has none", async (t) => {
  const server = await twoTenants(t);
  writeFileSync(server.tokens, `${NEW} new\n`);
  process.kill(server.pid, "SIGHUP");
  await eventually("the new token holds", async () => (await tenantOf(server, NEW)) === "new");
  assert.equal((await (await startServer(t)).stop("SIGHUP")).code, 0);
});

test("tokens from a pipe hold while another file is read again, and the server still stops", async (t) => {
  const [pipe, operators] = [`${tokensFile("")}.pipe`, tokensFile(OPERATOR)];
  execFileSync("mkfifo", [pipe]);
  const args = ["--tokens", pipe, "--operator-tokens", operators];
  const [server] = await Promise.all([startServer(t, { args }), writeFile(pipe, `${ACME} acme\n`)]);
  writeFileSync(operators, NEW);
  await eventually("the new operator is known", async () => (await server.as(NEW).send("GET /metrics")).status === 200);
  assert.equal(await tenantOf(server, ACME), "acme");
  assert.equal((await server.stop("SIGTERM")).code, 0);
});
