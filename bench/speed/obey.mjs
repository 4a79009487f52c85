/** Makes this process a worker, which runs `commands` as its parent asks, and is idle in between. */
export function obey(commands) {
  process.on("message", async ([command, ...args]) => process.send((await commands[command](...args)) ?? {}));
  process.on("disconnect", () => process.exit());
}
