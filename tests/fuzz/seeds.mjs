// Writes the inputs that a fuzzer starts from: node seeds.mjs PARSER FOLDER
import { writeFileSync } from "node:fs";
import { join } from "node:path";

const [parser, folder] = process.argv.slice(2);
const write = (name, text) => writeFileSync(join(folder, name.replace(/\W+/g, "-")), text);

if (parser === "importers") {
  const { samples, imported, jsonl } = await import("../import/samples.mjs");
  for (const [name, values] of Object.entries(samples)) write(name, jsonl([values].flat()));
  const { log } = await imported(jsonl(samples.pi));
  write("export", await new Response(await log.export("t")).text());
}

if (parser === "streams") {
  const { startProvider } = await import("../support/provider/index.mjs");
  const reply = { reasoning: "Hm.", text: "Reading it.", calls: [{ name: "read", input: { path: "a.rs" } }] };
  const provider = await startProvider(() => reply);
  const messages = [{ role: "user", content: "Hello." }];
  const contents = [{ role: "user", parts: [{ text: "Hello." }] }];
  for (const stream of [true, false]) {
    const requests = {
      "/v1/messages": { model: "m", max_tokens: 100, messages, stream },
      "/v1/chat/completions": { model: "m", messages, stream },
      "/v1/responses": { model: "m", input: messages, stream },
      [`/v1beta/models/m:${stream ? "streamGenerateContent?alt=sse" : "generateContent"}`]: { contents },
      [`/model/m/converse${stream ? "-stream" : ""}`]: { messages: [{ role: "user", content: [{ text: "Hello." }] }] },
    };
    for (const [path, body] of Object.entries(requests)) {
      const headers = { "content-type": "application/json", "anthropic-version": "2023-06-01" };
      const response = await fetch(provider.url + path, { method: "POST", headers, body: JSON.stringify(body) });
      write(`${path} ${response.status} ${stream}`, Buffer.from(await response.arrayBuffer()));
    }
  }
  await provider.close();
  // A changed frame fails its checksum, so Bedrock's events are also given as text.
  const { bedrock } = await import("../support/provider/bedrock.mjs");
  const events = [...bedrock.events({ ...reply, inputTokens: 9, outputTokens: 9 })];
  write("bedrock events", events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""));
}
