// The module as a part of the JavaScript, so that no bundler has a file to lose.
import embedded from "../generated/embedded.js";

export async function compileEmbedded(): Promise<WebAssembly.Module> {
  const text = atob(embedded);
  const gzipped = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) gzipped[at] = text.charCodeAt(at);
  // In Node, web streams take longer to load than the module does.
  const zlib = globalThis.process?.getBuiltinModule?.("node:zlib");
  if (zlib) return WebAssembly.compile(zlib.gunzipSync(gzipped));
  const stream = new Blob([gzipped]).stream().pipeThrough(new DecompressionStream("gzip"));
  return WebAssembly.compile(await new Response(stream).arrayBuffer());
}
