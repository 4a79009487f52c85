// The least that passes for Anthropic's streaming endpoint. It only counts the body's bytes, and says their number
// in a header. Its reply is the step that the header `x-step` names.
import { createServer } from "node:http";
import { replyOf } from "./history.mjs";

function events(step, bytes) {
  const [{ text }, call] = replyOf(step).content;
  const usage = { input_tokens: bytes >> 2, output_tokens: 1 };
  const message = {
    id: `msg_${step}`,
    type: "message",
    role: "assistant",
    model: "claude-sonnet-4-5",
    content: [],
    usage,
  };
  const block = (index, content_block, delta) => [
    { type: "content_block_start", index, content_block },
    { type: "content_block_delta", index, delta },
    { type: "content_block_stop", index },
  ];
  return [
    { type: "message_start", message },
    ...block(0, { type: "text", text: "" }, { type: "text_delta", text }),
    ...block(1, { ...call, input: {} }, { type: "input_json_delta", partial_json: JSON.stringify(call.input) }),
    { type: "message_delta", delta: { stop_reason: "tool_use" }, usage: { output_tokens: 30 } },
    { type: "message_stop" },
  ];
}

const server = createServer((request, response) => {
  let bytes = 0;
  request.on("data", (chunk) => (bytes += chunk.length));
  request.on("end", () => {
    response.writeHead(200, { "content-type": "text/event-stream", "x-bytes": bytes });
    for (const event of events(Number(request.headers["x-step"]), bytes)) {
      response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  });
});
server.keepAliveTimeout = 0;
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
