// A server with two tenants, and clients that misbehave within the rules.
import assert from "node:assert/strict";
import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout } from "node:timers/promises";
import { fileWith, startServer } from "../support/host.mjs";
import { CLAUDE, user } from "./conversations.mjs";

export const [ACME, RIVAL] = ["acme-0123456789abcdef", "rival-0123456789abcdef"];
export const WORK = "/v1/sessions/work";

export const times = (count, each) => Promise.all(Array.from({ length: count }, (_, index) => each(index)));

export async function eventually(what, holds) {
  for (const began = Date.now(); !(await holds()); await setTimeout(20))
    assert.ok(Date.now() - began < 60_000, `never: ${what}`);
}

/** Each tenant has the session "work". */
export async function twoTenants(t, { args = [], ...options } = {}) {
  const tokens = fileWith("tokens", `${ACME} acme\n${RIVAL} rival\n`);
  const server = await startServer(t, { args: ["--tokens", tokens, ...args], ...options });
  const [acme, rival] = [server.as(ACME), server.as(RIVAL)];
  for (const { call } of [acme, rival]) await call(`PUT ${WORK}`, { settings: CLAUDE });
  const metric = async (name) =>
    Number(new RegExp(`^turnlog_${name} (.+)$`, "m").exec(await rival.call("GET /metrics"))[1]);
  const servesRival = async () => {
    await rival.call(`POST ${WORK}/append`, { messages: user("Still there?") });
    await rival.call(`POST ${WORK}/prepare`);
  };
  return { ...server, tokens, acme, rival, metric, servesRival };
}

/** Sends the head of a request of acme's, and neither sends nor reads more. */
export async function stall(t, { url }, route, headers = "") {
  const { hostname, port, host } = new URL(url);
  const socket = connect({ host: hostname, port }).on("error", () => {});
  t.after(() => socket.destroy());
  await once(socket, "connect");
  if (route) socket.write(`${route} HTTP/1.1\r\nhost: ${host}\r\nauthorization: Bearer ${ACME}\r\n${headers}\r\n`);
  return socket;
}
