// Plants bugs in a copy of the core, one at a time, and fails unless the simulator catches each.
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const BUGS = [
  {
    name: "after a conflict, another writer's batch is taken for one's own",
    file: "log/append.rs",
    sound: "Ok(record::has_id(text, first.seq, &first.id)",
    planted: "Ok(true || record::has_id(text, first.seq, &first.id)",
  },
  {
    name: "a call is started although another handle has started it meanwhile",
    file: "session/admission.rs",
    sound: "call.verdict == judged.verdict",
    planted: "call.place == judged.place",
  },
  {
    name: "a call runs with other input than was approved",
    file: "session/validation.rs",
    sound: "(Some(value), Some(earlier)) if !value.means(earlier) => invalid(CHANGED.into()),",
    planted: "(Some(value), Some(_)) => Ok(call.checked = Some(value)),",
  },
  {
    name: "a snapshot forgets the inbox",
    file: "log/state.rs",
    sound: 'json.get("inbox").numbers()',
    planted: "Vec::new()",
  },
  {
    name: "a switch brings back what had been rewound within its branch",
    file: "log/state.rs",
    sound: "switch.rewound.iter().copied().chain(",
    planted: "switch.rewound.iter().copied().take(0).chain(",
  },
  {
    name: "a blob of the right length is taken to be intact",
    file: "media/reader.rs",
    sound: "!self.is_damaged && format!",
    planted: "!self.is_damaged || format!",
  },
  {
    name: "the text of a failed stream is sent to the model",
    file: "session/send.rs",
    sound: "audience: Some(Audience::User)",
    planted: "audience: None",
  },
  {
    name: "Gemini is sent the results of a step out of order",
    file: "request/render/step.rs",
    sound: "results.sort_by_key(|result| result.call);",
    planted: "",
  },
  {
    name: "a follower is told a live answer's pieces at every look",
    file: "session/live/follower.rs",
    sound: ".skip(self.pieces as usize)",
    planted: "",
  },
  {
    name: "two attempts under one key both write, if neither saw a receipt when it began",
    file: "log/receipt.rs",
    sound: "Some(earlier) = self.receipt(io, key).await?",
    planted: "Some(earlier) = self.receipt(io, key).await?.filter(|_| false)",
  },
  {
    name: "a summary that was begun before a redaction is stored after it",
    file: "session/compaction/entry.rs",
    sound: " || state.redaction > then.head",
    planted: "",
  },
  {
    name: "an image that was stored just before a redaction is not stored again",
    file: "log/mod.rs",
    sound: "self.loose_media.put_again(io, &fresh.reader).await?;",
    planted: "",
  },
];

const root = fileURLToPath(new URL("..", import.meta.url));
const copy = join(root, "target/planted");
mkdirSync(copy, { recursive: true });
// A file left from an earlier commit could keep the copy from compiling.
rmSync(join(copy, "core"), { recursive: true, force: true });
cpSync(join(root, "core"), join(copy, "core"), { recursive: true, preserveTimestamps: true });
cpSync(join(root, "Cargo.lock"), join(copy, "Cargo.lock"));
const manifest = readFileSync(join(root, "Cargo.toml"), "utf8");
writeFileSync(join(copy, "Cargo.toml"), manifest.replace(/^members = \[[^\]]*\]/m, 'members = ["core"]'));

for (const { name, file, sound, planted } of BUGS) {
  const path = join(copy, "core/src", file);
  const source = readFileSync(path, "utf8");
  if (!source.includes(sound)) throw new Error(`${file} does not hold ${sound} any more`);
  writeFileSync(path, source.replace(sound, planted));
  // The builds cost more than the short runs, so nothing is optimised.
  const command = "test --config profile.test.opt-level=0 -p turnlog-core --test simulation".split(" ");
  const env = { ...process.env, RUST_BACKTRACE: "0" };
  const { stdout, stderr } = spawnSync("cargo", command, { cwd: copy, env, encoding: "utf8" });
  writeFileSync(path, source);
  if (!stdout.includes("test result:")) throw new Error(`The simulator did not run:\n${stderr}`);
  const [, reason, seed] = /panicked at .*\n(.{0,80})[^]*?TURNLOG_SEED=(\d+)/.exec(stdout) ?? [];
  console.log(seed ? `caught at seed ${seed}: ${name}\n  ${reason}` : `NOT CAUGHT: ${name}`);
  if (!seed) process.exitCode = 1;
}
