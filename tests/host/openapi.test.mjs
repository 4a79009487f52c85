import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { findProgram, needs, root, temporaryFolder } from "../support/environment.mjs";
import { fileWith, startServer } from "../support/host.mjs";
import { run } from "../support/process.mjs";
import { CLAUDE, toolLoop } from "./conversations.mjs";

const schemathesis = findProgram("schemathesis", [join(root, ".tools/schemathesis/bin")]);
const TOKEN = "acme-0123456789abcdef";

// Random threads would all be missing, so every operation but the one that deletes gets a real one.
const CONFIG = `
[parameters]
"path.thread" = "work"

[[operations]]
include-operation-id = "delete"
parameters = { "path.thread" = "other" }
`;

test(
  "schemathesis finds no 500 and no mismatch with the description",
  needs("schemathesis", schemathesis),
  async (t) => {
    const server = await startServer(t, { args: ["--quiet", "--tokens", fileWith("tokens", `${TOKEN} acme`)] });
    await server.as(TOKEN).call("PUT /v1/sessions/work", { settings: CLAUDE });
    await server.as(TOKEN).call("POST /v1/sessions/work/append", { messages: toolLoop(3) });
    const args = [
      ["--config-file", fileWith("schemathesis.toml", CONFIG), "--no-color", "run", `${server.url}/openapi.json`],
      ["--header", `Authorization: Bearer ${TOKEN}`, "--seed", "1", "--max-examples", "15"],
      ["--phases", "examples,coverage,fuzzing"],
      // Its stream never ends.
      ["--exclude-operation-id", "follow"],
      // The description does not repeat five providers' schemas, so it allows messages that the core refuses.
      ["--checks", "all", "--exclude-checks", "positive_data_acceptance"],
    ];
    const { code, stdout, stderr } = await run(schemathesis, args.flat(), { cwd: temporaryFolder() });
    assert.equal(code, 0, stdout + stderr);
  },
);
