import { DurableObject } from "cloudflare:workers";
import { Turnlog } from "turnlog";
import { durableObjectStore } from "turnlog/cloudflare";

interface Env {
  AGENT: DurableObjectNamespace<Agent>;
  ANTHROPIC_URL: string;
  ANTHROPIC_KEY: string;
}

export class Agent extends DurableObject<Env> {
  log = new Turnlog({ store: durableObjectStore(this.ctx.storage) });

  async ask(say: string): Promise<string> {
    const session = await this.log.open("main", { dialect: "anthropic", model: "claude-sonnet-4-5" });
    const { ANTHROPIC_URL: url, ANTHROPIC_KEY: key } = this.env;
    const { text } = await session.send(
      ({ path, headers, body }) =>
        fetch(url + path, { method: "POST", headers: { ...headers, "x-api-key": key }, body }),
      { say },
    );
    return text;
  }
}

export default {
  async fetch(request: Request, env: Env) {
    const agent = env.AGENT.getByName(new URL(request.url).pathname);
    return new Response(await agent.ask(await request.text()));
  },
};
