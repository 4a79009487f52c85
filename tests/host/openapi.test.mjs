import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { findProgram, needs, root, temporaryFolder } from "../support/environment.mjs";
import { fileWith, startServer } from "../support/host.mjs";
import { run } from "../support/process.mjs";
import { CLAUDE, toolLoop } from "./conversations.mjs";

const TOOLS = join(root, ".tools/schemathesis/bin");
const schemathesis = findProgram("schemathesis", [TOOLS]);
// The client runs on the generator's own Python, which has the packages that it needs.
const generator = join(TOOLS, "openapi-python-client");
const TOKEN = "acme-0123456789abcdef";

// Random threads would all be missing, so every operation but the one that deletes gets a real one.
// A valid request may still pass a limit or not fit the window. Where the description leaves a value open, as it does
// a provider's message or a cursor, or cannot state a rule between fields, the core may also answer 400.
const ACCEPTED = ["2xx", "403", "404", "409", "413", "422"];
const CONFIG = `
[checks]
positive_data_acceptance.expected-statuses = ${JSON.stringify(ACCEPTED)}
negative_data_rejection.expected-statuses = ["400", "401", "403", "404", "405", "413"]

[[operations]]
include-operation-id = ["list", "open", "configure", "prepare", "append", "sync", "appendResponse", "recover", "amend", "import", "pin", "unpin", "usage", "cacheReport", "totalUsage", "prune", "redact", "redactAll"]
checks.positive_data_acceptance.expected-statuses = ${JSON.stringify([...ACCEPTED, "400"])}

[parameters]
"path.thread" = "work"

[[operations]]
include-operation-id = "delete"
parameters = { "path.thread" = "other" }

[[operations]]
include-operation-id = ["prune", "deleteAll"]
parameters = { "query.workspace" = "other" }
`;

test(
  "schemathesis finds no 500 and no mismatch with the description",
  needs("schemathesis", schemathesis),
  async (t) => {
    const server = await startServer(t, { args: ["--quiet", "--tokens", fileWith("tokens", `${TOKEN} acme`)] });
    await server.as(TOKEN).call("PUT /v1/sessions/work", { settings: CLAUDE });
    await server.as(TOKEN).call("POST /v1/sessions/work/append", { messages: toolLoop(3) });
    // It would use one key for many requests, and so be told little but `id_conflict`.
    const document = await server.call("GET /openapi.json");
    for (const operation of Object.values(document.paths).flatMap(Object.values)) {
      operation.parameters = operation.parameters.filter(({ name }) => name !== "Idempotency-Key");
    }
    const args = [
      ["--config-file", fileWith("schemathesis.toml", CONFIG), "--no-color", "run", fileWith("openapi.json", document)],
      ["--url", server.url],
      ["--header", `Authorization: Bearer ${TOKEN}`, "--seed", "1", "--max-examples", "15"],
      ["--phases", "examples,coverage,fuzzing"],
      // Its stream never ends.
      ["--exclude-operation-id", "follow"],
      ["--checks", "all"],
    ];
    const { code, stdout, stderr } = await run(schemathesis, args.flat(), { cwd: temporaryFolder() });
    assert.equal(code, 0, stdout + stderr);
  },
);

test(
  "a generated client has named, complete types",
  needs("openapi-python-client", existsSync(generator)),
  async (t) => {
    const [server, folder] = [await startServer(t, { args: ["--quiet"] }), temporaryFolder()];
    const { text, json } = await server.send("GET /openapi.json");
    const args = [
      ["generate", "--path", fileWith("openapi.json", text), "--fail-on-warning", "--meta", "none"],
      [
        "--config",
        fileWith("config.json", { post_hooks: [], content_type_overrides: { "application/x-ndjson": "text/plain" } }),
      ],
    ];
    const generated = await run(generator, args.flat(), { cwd: folder });
    assert.equal(generated.code, 0, generated.stdout + generated.stderr);

    // The generator makes up a name for each object that has none. Only maps and the caller's own JSON may need that.
    const index = readFileSync(join(folder, "turnlog_client/models/__init__.py"), "utf8");
    const madeUp = [...index.matchAll(/^from \.(\w+) import (\w+)/gm)].filter(
      ([, , name]) => !json.components.schemas[name],
    );
    const hasFields = ([, file]) =>
      readFileSync(join(folder, `turnlog_client/models/${file}.py`), "utf8").includes("Attributes:");
    assert.deepEqual(
      madeUp.filter(hasFields).map(([, , name]) => name),
      [],
    );

    const script = join(root, "tests/host/generated_client.py");
    const used = await run(join(TOOLS, "python"), [script, server.url], { env: { PYTHONPATH: folder } });
    assert.equal(used.code, 0, used.stderr);
  },
);
