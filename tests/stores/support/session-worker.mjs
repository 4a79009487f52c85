// Runs in workerd: one session in a Durable Object.
import { memory_bytes as memoryBytes } from "../../../dist/generated/turnlog.js";
import { durableObjectStore } from "../../../dist/stores/cloudflare.js";
import { Turnlog } from "../../../dist/workerd.js";

export class Conversation {
  constructor({ storage }) {
    this.log = new Turnlog({ store: durableObjectStore(storage) });
  }

  async fetch(request) {
    const { messages, prepare } = await request.json();
    this.session ??= await this.log.open("thread", { dialect: "anthropic", model: "claude-sonnet-4-5" });
    if (messages) await this.session.append(messages);
    const last = prepare && (await this.session.prepare()).params.messages.at(-1);
    const wasmBytes = memoryBytes();
    return Response.json({ last, wasmBytes, entries: (await this.session.stats()).entries });
  }
}

export default { fetch: (request, env) => env.CONVERSATION.getByName("only").fetch(request) };
