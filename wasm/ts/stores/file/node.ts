// `import` reads every export of a module, and those of node:fs load Node's streams: longer than a whole resume takes.
import module from "node:module";

/** Node has had `getBuiltinModule` since 20.16. */
export const builtin = (name: string): unknown =>
  process.getBuiltinModule?.(name) ?? module.createRequire(process.execPath)(name);

export const fs = builtin("node:fs") as typeof import("node:fs");
export const { dirname, join, relative, resolve, sep } = builtin("node:path") as typeof import("node:path");
