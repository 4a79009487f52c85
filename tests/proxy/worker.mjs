// Runs in workerd: a Durable Object that relays each request to `env.UPSTREAM` through `turnlogFetch`.
import { turnlogFetch } from "../../dist/fetch.js";
import { durableObjectStore } from "../../dist/stores/cloudflare.js";
import { Turnlog } from "../../dist/workerd.js";

export class Relay {
  constructor({ storage }, env) {
    this.upstream = env.UPSTREAM;
    this.log = new Turnlog({ store: durableObjectStore(storage) });
    this.relay = turnlogFetch(this.log, { window: env.WINDOW });
  }

  async fetch(request) {
    const { pathname } = new URL(request.url);
    if (pathname !== "/log") return this.relay(new Request(this.upstream + pathname, request));
    const { sessions } = await this.log.list();
    const { rows } = await (await this.log.open(sessions[0].address)).transcript({ limit: 1000 });
    return Response.json({ sessions, rows });
  }
}

export default { fetch: (request, env) => env.RELAY.getByName("only").fetch(request) };
