// A crate outside the checkout builds on the library from a git URL, with no default features.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { root, temporaryFolder } from "../support/environment.mjs";

// Kept between runs, with the same commit for the same sources, so that cargo builds only what has changed.
const kept = join(root, "target/outside");

/** A repository of the Rust sources as they are now, committed or not. */
function publish() {
  const repository = join(kept, "repository");
  rmSync(repository, { recursive: true, force: true });
  for (const path of ["Cargo.toml", "core", "examples/rust-agent.rs", "host", "wasm"])
    cpSync(join(root, path), join(repository, path), { recursive: true });
  const date = "2020-01-01T00:00:00Z";
  const env = { PATH: process.env.PATH, HOME: temporaryFolder(), GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date };
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  for (const args of [["init"], ["add", "."], ["commit", "--message", "The sources"]])
    execFileSync("git", [...identity, ...args], { cwd: repository, env, stdio: "pipe" });
  return pathToFileURL(repository).href;
}

test("the harness that opens the rustdoc runs in a crate of its own, without wasmtime or a guest", () => {
  const crate = temporaryFolder();
  const [, harness] = /^\/\/! ```\n([^]*?)^\/\/! ```/m.exec(readFileSync(join(root, "host/src/lib.rs"), "utf8"));
  const manifest = `[package]
name = "harness"
edition = "2024"

[dependencies]
serde_json = "1"
tokio = { version = "1", features = ["macros", "rt"] }
turnlog = { git = "${publish()}", default-features = false }

[profile.dev]
debug = false
incremental = false
`;
  mkdirSync(join(crate, "src"));
  writeFileSync(join(crate, "src/main.rs"), harness.replace(/^\/\/! ?/gm, ""));
  writeFileSync(join(crate, "Cargo.toml"), manifest);
  // Other crates stay at the versions that the checkout is tested with.
  cpSync(join(root, "Cargo.lock"), join(crate, "Cargo.lock"));
  // A build that wanted a guest would fail to read this one.
  const env = { ...process.env, CARGO_TARGET_DIR: join(kept, "target"), TURNLOG_GUEST: join(crate, "absent.wasm") };
  const cargo = (...args) => execFileSync("cargo", args, { cwd: crate, env, encoding: "utf8", stdio: "pipe" });

  const tree = cargo("tree", "--prefix", "none");
  assert.match(tree, /^turnlog-core .*\(file:/m);
  assert.doesNotMatch(tree, /^(wasmtime|clap|axum|reqwest|rusqlite|tokio-postgres|cc) /m);
  cargo("run");
});
