// `import` reads every export of a module. For node:fs that loads Node's streams, which takes longer than a resume.
import module from "node:module";

/** Node has had `getBuiltinModule` since 20.16. */
export const builtin = (name: string): unknown =>
  process.getBuiltinModule?.(name) ?? module.createRequire(process.execPath)(name);

export const fs = builtin("node:fs") as typeof import("node:fs");
export const { dirname, join, relative, resolve, sep } = builtin("node:path") as typeof import("node:path");
