// Each module's `open(folder, options)` gives a session: `shape` picks its form of a workload's item, and `append`,
// `request`, `context`, `compact`, `page` and `close` do the work. `peer` names another project's package.
export const CONTENDERS = {
  file: { title: "files", module: "./contenders/file.mjs" },
  sqlite: { title: "SQLite", module: "./contenders/sqlite.mjs" },
  bare: { title: "write and fdatasync", module: "./contenders/bare.mjs" },
  floor: { title: "no engine", module: "./contenders/floor.mjs" },
  pi: { title: "pi", module: "../peers/pi.mjs", peer: "@earendil-works/pi-coding-agent" },
  durable: { title: "Pi Durable", module: "../peers/pi-durable.mjs", peer: "@earendil-works/pi-durable" },
};

export const PEERS = ["pi", "durable"];
export const STORES = (process.env.STORES || (process.env.ROWS === "all" ? "file,sqlite" : "file")).split(",");

export const title = (name) => CONTENDERS[name].title;
export const load = (name) => import(CONTENDERS[name].module);
