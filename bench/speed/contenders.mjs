// Each module's `open(folder, options)` gives a session: `shape` picks its form of a workload's item, and `append`,
// `request`, `context`, `compact` and `close` do the work.
export const CONTENDERS = {
  file: { title: "files", module: "./contenders/file.mjs" },
  sqlite: { title: "SQLite", module: "./contenders/sqlite.mjs" },
  both: { module: "./contenders/both.mjs" },
  bare: { title: "bare", module: "./contenders/bare.mjs" },
  floor: { title: "no engine", module: "./contenders/floor.mjs" },
  pi: { title: "pi", module: "../peers/pi.mjs" },
  durable: { title: "Pi Durable", module: "../peers/pi-durable.mjs" },
};

export const STORES = process.env.STORES ? process.env.STORES.split(",") : ["file", "sqlite"];

export const load = (name) => import(CONTENDERS[name].module);
