// A TCP relay on loopback that holds back what it is given, as a network would.
import { once } from "node:events";
import { connect, createServer } from "node:net";

/** Relays to `port`. The result's `delayMs` applies each way, and may be changed while connections are open. */
export async function startRelay(port) {
  const relay = { delayMs: 0 };

  function forward(from, to) {
    // Timers of one length fire in the order in which they were set, so the bytes keep theirs.
    const later = (action) => (relay.delayMs ? setTimeout(action, relay.delayMs) : action());
    from.on("data", (bytes) => later(() => to.write(bytes)));
    from.on("end", () => later(() => to.end()));
    from.on("error", () => to.destroy());
  }

  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ host: "127.0.0.1", port, noDelay: true });
    forward(client, upstream);
    forward(upstream, client);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return Object.assign(relay, { port: server.address().port, close: () => server.close() });
}
