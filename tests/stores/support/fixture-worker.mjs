// Runs in workerd. A request calls a store's callback, or runs SQL on the database under that store.
import { d1Store, durableObjectStore } from "../../../dist/stores/cloudflare.js";

async function answer(request, store, query) {
  const [name, argument] = await request.json();
  return Response.json((await (name === "sql" ? query(argument) : store[name](argument))) ?? null);
}

export class Fixture {
  constructor({ storage }) {
    const query = (statements) => statements.map((statement) => storage.sql.exec(...statement).toArray());
    const store = durableObjectStore(storage);
    this.fetch = (request) => answer(request, store, query);
  }
}

export default {
  fetch(request, { DB, FIXTURE }) {
    if (!request.url.endsWith("/d1")) return FIXTURE.getByName("fixture").fetch(request);
    const query = async (statements) => {
      const outcomes = await DB.batch(statements.map(([sql, ...values]) => DB.prepare(sql).bind(...values)));
      return outcomes.map(({ results }) => results);
    };
    return answer(request, d1Store(DB), query);
  },
};
