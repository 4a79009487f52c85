// Where the page keeps things. Each file that the visitor opens has a workspace of its own.
export const DATABASE = "turnlog-demo";
export const DEMO = { workspace: "demo", thread: "invoices" };
/** The custom entry that holds what `check` found in a file, since the session does not know the file's lines. */
export const CHECK_ENTRY = "demo:check";
