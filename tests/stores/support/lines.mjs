/** Calls `listener` with each whole line. Unlike readline, it ends one only at a line feed. */
export function onLines(stream, listener) {
  let rest = "";
  stream.setEncoding("utf8").on("data", (text) => {
    const lines = text.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop();
    for (const line of lines) listener(line);
  });
}
