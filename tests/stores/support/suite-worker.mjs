// Runs in workerd. A request names a store and one of the suite's tests.
import { d1Store, durableObjectStore } from "../../../dist/stores/cloudflare.js";
import { storeTests } from "../../../dist/testing/index.js";

async function answer(store, request) {
  const name = await request.text();
  try {
    await storeTests(() => store)
      .find((test) => test.name === name)
      .run();
    return new Response("passed");
  } catch (error) {
    return new Response(error.stack);
  }
}

export class Suite {
  constructor({ storage }) {
    this.storage = storage;
    this.store = durableObjectStore(storage);
  }

  async fetch(request) {
    // The store has to make its tables again for each test.
    await this.storage.deleteAll();
    return answer(this.store, request);
  }
}

export default {
  fetch: (request, env) =>
    request.url.endsWith("/d1") ? answer(d1Store(env.DB), request) : env.SUITE.getByName("suite").fetch(request),
};
