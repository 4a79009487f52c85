// node costs.mjs FOLDER
// Resumes the session in a file store, takes steps and reads pages, and prints what each of those counted.
import fs from "node:fs";
import { Turnlog } from "turnlog";
import { fileStore } from "turnlog/file";

let counts = {};
let memory;

const { readSync } = fs;
fs.readSync = (...args) => {
  const bytes = readSync(...args);
  counts.fileBytes += bytes;
  return bytes;
};

function keepMemory(made) {
  memory = (made.instance ?? made).exports.memory;
  return made;
}
const { Instance, instantiate } = WebAssembly;
WebAssembly.Instance = new Proxy(Instance, { construct: (_, args) => keepMemory(new Instance(...args)) });
WebAssembly.instantiate = (...args) => instantiate(...args).then(keepMemory);

const counting = (callback) => async (request) => {
  const answer = await callback(request);
  counts.calls++;
  counts.storeBytes += JSON.stringify([request.records, request.value, answer]).length;
  return answer;
};
const callbacks = Object.entries(fileStore(process.argv[2], { sync: false }));
const store = Object.fromEntries(callbacks.map(([name, callback]) => [name, counting(callback)]));

// Loading the engine reads a file too.
await new Turnlog({}).ephemeral();

const costs = {};
async function count(name, work) {
  counts = { calls: 0, storeBytes: 0, fileBytes: 0 };
  const result = await work();
  costs[name] = { ...counts, wasmBytes: memory.buffer.byteLength };
  return result;
}

const session = await count("resume", async () => {
  const opened = await new Turnlog({ store }).open("thread");
  await opened.prepare();
  return opened;
});
await count("steps", async () => {
  for (const role of ["user", "assistant", "user", "assistant"]) {
    await session.append({ role, content: "One more." });
    await session.prepare();
  }
});
const { total } = await count("the newest page", () => session.transcript({ limit: 50 }));
await count("a page in the middle", () => session.transcript({ limit: 50, before: total >> 1 }));
await count("the oldest page", () => session.transcript({ limit: 50, before: 60 }));
console.log(JSON.stringify(costs));
