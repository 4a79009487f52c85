// A coding agent with streaming, an approval and a sub-agent. Kill it anywhere and run it again: it carries on.
import { appendFile, readFile } from "node:fs/promises";
import { join, sep } from "node:path";
import { defineTool, type Dialect, type Session, type ToolCall, type Turnlog } from "turnlog";
import { z } from "zod";
import type { Model } from "./models.js";

export interface Harness<D extends Dialect> {
  log: Turnlog;
  model: Model<D>;
  /** The project that the agent works in. */
  folder: string;
  approves(call: ToolCall): boolean | Promise<boolean>;
  show(text: string): void;
}

export async function runAgent<D extends Dialect>(harness: Harness<D>, thread: string, task: string): Promise<string> {
  const { log, model, folder } = harness;
  const settings = { dialect: model.dialect, model: model.name, system: "You are a careful engineer." };

  function inside(path: string): string {
    if (!join(folder, path).startsWith(join(folder, sep))) throw new Error(`${path} is outside the project`);
    return join(folder, path);
  }
  const read = defineTool({
    name: "read",
    description: "Read a file",
    parameters: z.object({ path: z.string() }),
    repeatable: true,
    run: ({ path }) => readFile(inside(path), "utf8"),
  });
  const addLine = defineTool({
    name: "add_line",
    description: "Add a line to the end of a file",
    parameters: z.object({ path: z.string(), line: z.string() }),
    needsApproval: true,
    run: ({ path, line }) => appendFile(inside(path), `${line}\n`).then(() => "Added."),
  });
  const review = defineTool({
    name: "review",
    description: "Have a second engineer check the work",
    parameters: z.object({ task: z.string() }),
    // The child resumes where it stopped, and its result counts once however often it is posted.
    repeatable: true,
    async run({ task }, { callId }) {
      const child = await log.open(`${thread}/${callId}`, { ...settings, tools: [read], parent: session.address });
      const text = await work(harness, child, task);
      await session.inbox.post({ subagent: callId, task, status: "completed", text });
      return "The reviewer's report follows.";
    },
  });

  const session: Session<D> = await log.open(thread, { ...settings, tools: [read, addLine, review] });
  return work(harness, session, task);
}

async function work<D extends Dialect>({ model, approves, show }: Harness<D>, session: Session<D>, task: string) {
  // With an id, a second run adds nothing.
  await session.append(model.userMessage(task), { id: "task" });
  const [last] = (await session.transcript({ limit: 1 })).rows;
  if (last?.role === "assistant" && !last.calls?.length) return last.text;

  while (true) {
    const { waiting } = await session.runTools(await session.pending());
    for (const call of waiting) await ((await approves(call)) ? session.approve(call.id) : session.deny(call.id));
    if (waiting.length > 0) continue;

    await session.inbox.deliver();
    const { calls, text } = await session.send(model.call, {
      onEvent: (event) => event.type === "text" && show(event.text),
    });
    if (calls.length === 0) return text;
  }
}
