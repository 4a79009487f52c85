import { fileStore } from "turnlog/file";
import { openOn } from "./turnlog.mjs";

export const open = (folder, { sync = false, ...options } = {}) => openOn(fileStore(folder, { sync }), options);
