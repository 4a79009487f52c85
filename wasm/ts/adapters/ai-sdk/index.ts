// Turnlog under Vercel's AI SDK, versions 6 and 7.
export { hooks, type Hooks, type HooksOptions, type LiveHooks } from "./hooks.js";
export { loadLastStep } from "./last-step.js";
export { type ResumeOptions, resumeUIStream } from "./resume.js";
export { saveUIMessage } from "./save.js";
export { type Synced, type SyncOptions, syncUIMessages } from "./sync.js";
export { loadUIMessages, type UIMessageLike, type UIMessagePage, type UIVersions } from "./ui-messages.js";
