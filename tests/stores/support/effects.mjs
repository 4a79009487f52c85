// The package's side of host/stores/examples/effects.rs: the same lines in and out, for a store in another runtime.
import { onLines } from "./lines.mjs";
import { openStore } from "./open.mjs";

const store = await openStore(process.argv[2]);
const replies = {
  read: (page) => ({ page: page ?? null }),
  append: (flag) => ({ flag }),
  get: (text) => ({ text: text ?? null }),
  put: () => "done",
  list: (cards) => ({ cards }),
  delete: (flag) => ({ flag }),
};

async function callOptional({ address, name }) {
  const [[callback, fields]] = Object.entries(JSON.parse(name));
  return store[callback] && JSON.stringify((await store[callback]({ address, scope: address, ...fields })) ?? null);
}

onLines(process.stdin, async (line) => {
  const [id, effect] = JSON.parse(line);
  const [[name, request]] = Object.entries(effect);
  let reply;
  try {
    reply = replies[name](await (request.name?.startsWith("{") ? callOptional(request) : store[name](request)));
  } catch (error) {
    reply = { failed: { message: error.message } };
  }
  process.stdout.write(`${JSON.stringify([id, reply])}\n`);
});
