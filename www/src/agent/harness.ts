// An agent harness as any user of Turnlog would write one: a loop, a model and tools.
import type { ModelCall, PendingCall, Session, Turnlog } from "turnlog/slim";
import { DEMO } from "../storage.js";
import { callEndpoint, type Endpoint } from "./endpoint.js";
import { position, respond, summarize } from "./model.js";
import { type Beat, OPENING_BEATS, SCRIPT, STANDING_RULE, SUBAGENT_SCRIPT, SYSTEM, TITLE } from "./script.js";
import { READING_TOOLS, tools } from "./tools.js";

const SCRIPTED = { dialect: "anthropic", model: "claude-sonnet-4-5", window: 6000, maxOutput: 500 } as const;
const SCRIPTED_USER = { meta: { scripted: true } };

/** What the agent would do next. */
export type Standing =
  | { state: "working" | "between-turns" | "finished" }
  | { state: "needs-approval"; call: PendingCall };

const rowsOf = async (session: Session) => (await session.transcript({ limit: 10_000 })).rows;
const scripted =
  (script: Beat[], session: Session): ModelCall =>
  async (request) =>
    respond(script, await rowsOf(session), request);

export class Harness {
  session!: Session;
  endpoint: Endpoint | undefined;
  isSummarizerDown = false;
  onDeploy = () => {};
  readonly #log: Turnlog;
  #abort = new AbortController();

  constructor(log: Turnlog) {
    this.#log = log;
  }

  async open(): Promise<void> {
    this.session = await this.#log.open(DEMO, {
      system: SYSTEM,
      tools: tools({ delegate: (task, callId) => this.#delegate(task, callId), onDeploy: () => this.onDeploy() }),
      recall: true,
      // A summary that is written early lands between steps, which is harder to follow on a chart.
      compaction: { background: false },
      summarize: async (request, context) => {
        if (this.isSummarizerDown) throw new Error("503 Service Unavailable");
        return this.endpoint ? callEndpoint(this.endpoint)(request, context) : summarize(await rowsOf(this.session));
      },
    });
  }

  /** Plays the part of the script that a visitor finds in place. */
  async playOpening(): Promise<void> {
    const options = { ...SCRIPTED_USER, dialect: SCRIPTED.dialect };
    await this.session.setTitle(TITLE);
    await this.session.append({ role: "user", content: STANDING_RULE }, { ...options, pinned: true });
    await this.session.append({ role: "user", content: SCRIPT[0]?.user ?? "" }, options);
    for (let beat = 0; beat < OPENING_BEATS; beat++) await this.step();
  }

  async say(content: string, options?: { meta: object }): Promise<void> {
    await this.session.append({ role: "user", content }, options);
  }

  /** One request and its tools. Calls that a crash or an approval left open come first. */
  async step(): Promise<void> {
    const { session, endpoint } = this;
    const { signal } = (this.#abort = new AbortController());
    if ((await session.runTools(await session.pending(), { signal })).waiting.length > 0) return;
    await session.inbox.deliver();
    if (!(await session.stats()).turnOpen) {
      const next = endpoint ? undefined : SCRIPT[position(SCRIPT, await rowsOf(session))];
      await this.say(next?.user ?? "Carry on.", SCRIPTED_USER);
    }
    const { calls } = endpoint
      ? await session.send(callEndpoint(endpoint), { ...settingsFor(endpoint), signal })
      : await session.send(scripted(SCRIPT, session), { ...SCRIPTED, signal });
    await session.runTools(calls, { signal });
  }

  abort(): void {
    this.#abort.abort();
  }

  async standing(): Promise<Standing> {
    const call = (await this.session.pending()).find(({ state }) => state === "needs-approval");
    if (call) return { state: "needs-approval", call };
    if ((await this.session.stats()).turnOpen) return { state: "working" };
    const isOver = !this.endpoint && position(SCRIPT, await rowsOf(this.session)) === SCRIPT.length;
    return { state: isOver ? "finished" : "between-turns" };
  }

  async #delegate(task: string, callId: string): Promise<string> {
    const address = { ...DEMO, thread: `${DEMO.thread}/${callId}` };
    const settings = { ...SCRIPTED, system: SYSTEM, tools: READING_TOOLS, parent: DEMO };
    const child: Session = await this.#log.open(address, settings);
    await child.setTitle("Sub-agent: the reports");
    await child.append({ role: "user", content: task }, { ...SCRIPTED_USER, id: "task" });
    while ((await child.stats()).turnOpen) {
      await child.runTools(await child.pending());
      await child.send(scripted(SUBAGENT_SCRIPT, child));
    }
    const text = (await rowsOf(child)).at(-1)?.text ?? "";
    await child.close();
    await this.session.inbox.post({ id: `report-${callId}`, subagent: "reports", task, status: "completed", text });
    return "The sub-agent has its own session. Its report will come through the inbox.";
  }
}

function settingsFor({ model, window }: Endpoint) {
  return { dialect: "openai-chat", model, window, maxOutput: Math.min(8192, Math.floor(window / 4)) } as const;
}
