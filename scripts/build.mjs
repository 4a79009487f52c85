// Builds the npm package into dist/. With --quick the WebAssembly is incremental and lightly optimised.
import { execFileSync, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { bundle } from "./bundle.mjs";

const TARGET = "wasm32-unknown-unknown";
const EXE = process.platform === "win32" ? ".exe" : "";
const quick = process.argv.includes("--quick");
process.chdir(fileURLToPath(new URL("..", import.meta.url)));

function run(program, args, env) {
  const { status, error } = spawnSync(program, args, { stdio: "inherit", env: { ...process.env, ...env } });
  if (error) throw error;
  // The program has already said why.
  if (status !== 0) process.exit(status ?? 1);
}

const ask = (program, args) =>
  execFileSync(program, args, { stdio: ["ignore", "pipe", "inherit"] })
    .toString()
    .trim();
const digest = (...parts) => parts.reduce((hash, part) => hash.update(part), createHash("sha256")).digest("hex");

function compileCore() {
  if (spawnSync("cargo", ["--version"]).error) throw new Error("Building Turnlog needs Rust: see https://rustup.rs.");
  const hasTarget = fs.existsSync(ask("rustc", ["--print", "target-libdir", "--target", TARGET]));
  const profile = quick ? "quick" : "wasm";
  const cargoHome = process.env.CARGO_HOME ?? join(homedir(), ".cargo");
  // Panic messages name their source file, and would otherwise carry the builder's home folder.
  const flags = ["-Ctarget-feature=+simd128", `--remap-path-prefix=${join(cargoHome, "registry", "src")}=crates`];
  run(
    "cargo",
    ["build", "-p", "turnlog-wasm", "--profile", profile, "--target", TARGET, "--target-dir", "target/npm"],
    {
      RUSTC: hasTarget ? "rustc" : ask("sh", ["scripts/wasm-rustc.sh"]),
      CARGO_ENCODED_RUSTFLAGS: flags.join("\x1f"),
    },
  );
  return `target/npm/${TARGET}/${profile}/turnlog_wasm.wasm`;
}

/** The generator takes minutes to compile and rarely changes, so every checkout shares one copy. */
function glueProgram() {
  const folder = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "turnlog");
  const names = ["Cargo.toml", ...fs.readdirSync("wasm/glue/src").map((name) => `src/${name}`)];
  const sources = names.map((name) => fs.readFileSync(`wasm/glue/${name}`));
  const program = join(folder, `glue-${digest(...sources).slice(0, 16)}${EXE}`);
  if (!fs.existsSync(program)) {
    run("cargo", ["build", "-p", "turnlog-glue", "--profile", "quick", "--target-dir", "target"]);
    fs.mkdirSync(folder, { recursive: true });
    fs.copyFileSync(`target/quick/turnlog-glue${EXE}`, `${program}.${process.pid}`);
    fs.renameSync(`${program}.${process.pid}`, program);
  }
  return program;
}

/** Gives the folder with the bindings and the module, which are made again only if their inputs have changed. */
function generateBindings(module) {
  const folder = `target/npm/bindings-${quick ? "quick" : "release"}`;
  const glue = glueProgram();
  const stamp = `${folder}.${digest(fs.readFileSync(module), fs.readFileSync("scripts/build.mjs"), glue)}`;
  if (fs.existsSync(`${folder}.stamp`) && fs.readFileSync(`${folder}.stamp`, "utf8") === stamp) return folder;
  fs.rmSync(`${folder}.stamp`, { force: true });
  run(glue, [module, folder, ...(quick ? [] : ["--strip"])]);

  const gzipped = gzipSync(fs.readFileSync(`${folder}/turnlog_bg.wasm`), { level: quick ? 1 : 9 });
  fs.writeFileSync(`${folder}/embedded.js`, `export default "${gzipped.toString("base64")}";\n`);
  fs.writeFileSync(`${folder}.stamp`, stamp);
  console.log(`WebAssembly: ${Math.round(gzipped.length / 1000)} KB gzipped`);
  return folder;
}

const bindings = generateBindings(compileCore());
fs.rmSync("dist", { recursive: true, force: true });
fs.cpSync(bindings, "dist/generated", { recursive: true });
await bundle();
