// The whole public surface, without the WebAssembly module: pass that as `new Turnlog({ wasm })`.
export { defineTool } from "./define-tool.js";
export { TurnlogError, type ErrorCode } from "./error.js";
export type { Session } from "./session.js";
export { memoryStore } from "./stores/memory.js";
export type { StoreIndex } from "./stores/search-index.js";
export type {
  Store,
  StoreAddress,
  StoreAppend,
  StoreCards,
  StoreGet,
  StoreList,
  StorePage,
  StorePut,
  StoreRead,
  StoreReplace,
  StoreScope,
  StoreSetCard,
  StoreTarget,
} from "./stores/store.js";
export { Turnlog } from "./turnlog.js";
export type * from "./types/compaction.js";
export type * from "./types/dialects.js";
export type * from "./types/events.js";
export type * from "./types/inbox.js";
export type * from "./types/options.js";
export type * from "./types/request.js";
export type * from "./types/results.js";
export type * from "./types/settings.js";
export type * from "./types/tools.js";
export type * from "./types/transfer.js";
