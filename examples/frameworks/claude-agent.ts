import { listSessions, query } from "@anthropic-ai/claude-agent-sdk";
import { Turnlog } from "turnlog";
import { sessionStore } from "turnlog/claude-agent";
import { fileStore } from "turnlog/file";

export const store = sessionStore(new Turnlog({ store: fileStore(".sessions") }));

export const ask = (prompt: string, resume?: string) => query({ prompt, options: { sessionStore: store, resume } });
export const conversations = (dir: string) => listSessions({ dir, sessionStore: store });
