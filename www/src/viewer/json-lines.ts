/** A line of indented JSON. `key` has its quotes and its colon. */
export interface JsonLine {
  depth: number;
  key: string;
  value: string;
}

/** Lays compact JSON out without parsing it, which would reorder some keys and round large numbers. */
export function jsonLines(json: string): JsonLine[] {
  const lines: JsonLine[] = [];
  let [depth, start, valueStart] = [0, 0, 0];
  const breakAt = (end: number) => {
    if (end > start) lines.push({ depth, key: json.slice(start, valueStart), value: json.slice(valueStart, end) });
    start = valueStart = end;
  };
  for (let at = 0; at < json.length; at++) {
    const character = json[at];
    if (character === '"') {
      for (at++; at < json.length && json[at] !== '"'; at++) if (json[at] === "\\") at++;
    } else if (character === ":") {
      valueStart = at + 1;
    } else if (character === ",") {
      breakAt(at + 1);
    } else if (character === "{" || character === "[") {
      breakAt(at + 1);
      depth++;
    } else if (character === "}" || character === "]") {
      breakAt(at);
      depth--;
    }
  }
  breakAt(json.length);
  return lines;
}
