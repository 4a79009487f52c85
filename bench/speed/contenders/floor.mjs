// What is left with no engine at all: a message is serialised and stored, one look at the store tells whether another
// writer has been there, and a body is copied once. Nothing is checked, counted, converted or snapshotted.
const fs = process.getBuiltinModule("node:fs");

function onFile(folder, sync) {
  const fd = fs.openSync(`${folder}/lines`, "a");
  const look = () => fs.fstatSync(fd);
  // Off the main thread, as the file store chooses to, so that a server's other sessions go on.
  const durably = () => new Promise((done) => fs.fdatasync(fd, done));
  return { look, write: (text) => (fs.writeSync(fd, `${text}\n`), look(), sync && durably()) };
}

function onSqlite(folder, sync) {
  const db = new (process.getBuiltinModule("node:sqlite").DatabaseSync)(`${folder}/rows.db`);
  db.exec("PRAGMA page_size = 2048; PRAGMA journal_mode = WAL");
  db.exec(sync ? "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON" : "PRAGMA synchronous = NORMAL");
  db.exec("CREATE TABLE rows (seq INTEGER PRIMARY KEY, text TEXT)");
  const [insert, head] = [db.prepare("INSERT INTO rows VALUES (?, ?)"), db.prepare("SELECT max(seq) FROM rows")];
  let seq = 0;
  return { look: () => head.get(), write: (text) => insert.run(++seq, text) };
}

export function open(folder, { store = "file", sync = false, bodyBytes = 0 } = {}) {
  const { look, write } = (store === "file" ? onFile : onSqlite)(folder, sync);
  const body = new Uint8Array(bodyBytes).fill(32);
  return {
    shape: ({ anthropic }) => anthropic,
    append: (message) => write(JSON.stringify(message)),
    request: () => (look(), body.slice()),
    compact() {},
    /** A resume: V8 validates Turnlog's module, of which nothing then runs, and the context is read and parsed. */
    context() {
      const module = new WebAssembly.Module(fs.readFileSync(new URL(import.meta.resolve("turnlog/turnlog.wasm"))));
      const lines = fs.readFileSync(`${folder}/lines`, "utf8").trimEnd().split("\n");
      return module && lines.map((line) => JSON.parse(line));
    },
  };
}
