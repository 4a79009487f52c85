import type { Tool } from "turnlog/slim";
import { sleep } from "../sleep.js";
import { execute, moduleAt, search, source } from "./project.js";

const DEPLOY_MS = 5000;

function tool(name: string, description: string, fields: string[], rest: Partial<Tool>): Tool {
  const properties = Object.fromEntries(fields.map((field) => [field, { type: "string" }]));
  return { name, description, parameters: { type: "object", properties }, repeatable: true, ...rest };
}

export const READING_TOOLS = [
  tool("read", "Read a file", ["path"], { run: ({ path }) => source(moduleAt(path)) }),
  tool("grep", "Find text in the source", ["pattern"], { run: ({ pattern }) => search(pattern) }),
];

export function tools(hooks: { delegate(task: string, callId: string): Promise<string>; onDeploy(): void }): Tool[] {
  return [
    ...READING_TOOLS,
    tool("edit", "Replace text throughout a file", ["path", "from", "to"], {
      run: ({ path }) => `Changed src/${moduleAt(path)}.ts.`,
    }),
    tool("run", "Run a command", ["command"], { run: ({ command }) => execute(String(command)) }),
    tool("delegate", "Give a task to a sub-agent", ["task"], {
      run: ({ task }, { callId }) => hooks.delegate(String(task), callId),
    }),
    tool("migrate", "Change the database", ["sql"], {
      needsApproval: true,
      repeatable: false,
      run: () => "ALTER TABLE: 61,204 rows rewritten.",
    }),
    tool("deploy", "Deploy a preview", [], {
      repeatable: false,
      async run() {
        hooks.onDeploy();
        await sleep(DEPLOY_MS);
        return "The preview is up.";
      },
    }),
  ];
}
