// The least that a proxy does if it reads requests: it parses the body, and passes the same bytes on.
import { Agent, createServer, request } from "node:http";

const upstream = new URL(process.argv[2]);
const agent = new Agent({ keepAlive: true });

const server = createServer((incoming, outgoing) => {
  const chunks = [];
  incoming.on("data", (chunk) => chunks.push(chunk));
  incoming.on("end", () => {
    const body = Buffer.concat(chunks);
    JSON.parse(body);
    const { method, url: path, headers } = incoming;
    request(upstream, { method, path, agent, headers: { ...headers, host: upstream.host } }, (response) =>
      response.pipe(outgoing.writeHead(response.statusCode, response.headers)),
    ).end(body);
  });
});
server.keepAliveTimeout = 0;
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
