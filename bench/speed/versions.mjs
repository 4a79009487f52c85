import { readFileSync } from "node:fs";

const versionIn = (folder) => JSON.parse(readFileSync(new URL(`${folder}/package.json`, import.meta.url))).version;

export const ourVersion = () => versionIn("../..");
export const peerVersion = (name) => versionIn(`../peers/node_modules/${name}`);
