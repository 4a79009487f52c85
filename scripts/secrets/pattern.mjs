// Turns one of Go's regular expressions into the flat lists of steps that core/src/secrets/pattern.rs matches.

/** No repeat is without a bound, so that the work at any one place in a text has one. */
const REPEAT_MAX = 16_384;

// Stand-ins for the pieces that gitleaks builds its rules from.
const [ASSIGNMENT, END] = ["«", "»"];
const PIECES = [
  [String.raw`[\w.-]{0,50}?`, ""],
  [String.raw`(?:[ \t\w.-]{0,20})[\s'"]{0,3}`, ""],
  [String.raw`(?:=|>|:{1,3}=|\|\||:|=>|\?=|,)[\x60'"\s=]{0,5}`, ASSIGNMENT],
  [String.raw`(?:[\x60'"\s;]|\\[nr]|$)`, END],
];

const CLASS = /^\[\^?(?:\[:\w+:\]|\\.|[^\]])+\]/;
const ESCAPE = /^\\(?:x[\da-f]{2}|.)/;
/** ASCII, and one character that stands for all others. */
const ALPHABET = Array.from({ length: 129 }, (_, code) => String.fromCharCode(code));

function characters(source, anyCase) {
  const test = new RegExp(source.replace("[:alnum:]", "0-9A-Za-z"), anyCase ? "i" : "");
  return ALPHABET.filter((character) => test.test(character)).join("");
}

const product = (lefts, rights) => lefts.flatMap((left) => rights.map((right) => [...left, ...right]));

/** Each way through `source`: a list of marks, and of runs `{ of, min, max, isLazy }`. */
export function waysOf(source, secretGroup = 1) {
  let rest = PIECES.reduce((text, [piece, standIn]) => text.replaceAll(piece, standIn), source);
  let groups = 0;
  const take = (pattern) => {
    const found = pattern.exec(rest);
    rest = rest.slice(found?.[0].length);
    return found;
  };

  function repeat() {
    const [, sign, min, comma, max, lazy] = take(/^(?:([?*+])|\{(\d+)(,?)(\d*)\})(\??)/) ?? [];
    if (!sign && !min) return { min: 1, max: 1 };
    const bounds = { "?": [0, 1], "*": [0, REPEAT_MAX], "+": [1, REPEAT_MAX] }[sign];
    const [least, most] = bounds ?? [Number(min), comma ? Number(max || REPEAT_MAX) : Number(min)];
    return { min: least, max: most, isLazy: lazy === "?" };
  }

  function group(flag, anyCase) {
    const isSecret = flag === undefined && ++groups === secretGroup;
    let ways = alternatives({ "?i:": true, "?-i:": false }[flag] ?? anyCase);
    if (!take(/^\)/)) throw new Error(`Cannot read ${rest}`);
    // A list of what may stand beside a key is made for source code. In prose anything but a word may.
    if (ways.some((way) => way.length === 1 && way[0] === "edge")) return [["edge"]];
    const { min, max } = repeat();
    if (isSecret && max === 1) ways = ways.map((way) => ["(", ...way, ")"]);
    if (min === 0 && max === 1) return [...ways, []];
    if (min !== max) throw new Error("A group may repeat only a fixed number of times");
    return Array.from({ length: min }, () => ways).reduce(product);
  }

  function atom(anyCase) {
    const opened = take(/^\((\?-?i?:)?/);
    if (opened) return group(opened[1], anyCase);
    if (take(/^(?:\\[bz]|[$^»])/)) return [["edge"]];
    if (take(/^«/)) return [[":"]];
    // The rules that are kept have a bare dot only where they mean one.
    const text = (take(CLASS) ?? take(ESCAPE) ?? take(/^./))[0].replace(/^\.$/, "\\.");
    return [[{ of: characters(text, anyCase), ...repeat() }]];
  }

  function alternatives(anyCase) {
    const branches = [[[]]];
    while (rest && rest[0] !== ")") {
      if (take(/^\(\?i\)/)) anyCase = true;
      else if (take(/^\|/)) branches.push([[]]);
      else branches.push(product(branches.pop(), atom(anyCase)));
    }
    return branches.flat();
  }

  return alternatives(false);
}

/** "09AZ" for the digits and the capitals. */
function ranges(of) {
  const has = (code) => code in ALPHABET && of.includes(ALPHABET[code]);
  const ends = [...of].flatMap((character) => {
    const code = character.charCodeAt(0);
    return [has(code - 1) ? [] : character, has(code + 1) ? [] : character].flat();
  });
  return ends.join("");
}

/** A way as the table has it. Single characters are joined into literals. */
export function stepsOf(way) {
  const steps = [];
  const firstRun = way.findIndex((step) => step.of);
  for (const [at, step] of way.entries()) {
    const last = steps.at(-1);
    if (typeof step === "string") {
      const mark = step !== "edge" ? step : at < firstRun ? "<" : ">";
      if (mark !== last) steps.push(mark);
      continue;
    }
    const letters = new Set(step.of.toLowerCase());
    if (letters.size > 1 || step.min !== step.max) {
      steps.push([ranges(step.of), step.min, step.max, ...(step.isLazy ? [true] : [])]);
      continue;
    }
    const text = step.of.at(-1).repeat(step.min);
    const kind = step.of.length > 1 ? "~" : "=";
    const joins = typeof last === "string" && (last[0] === kind || (last[0] === "~" && !/[a-z]/i.test(text)));
    if (joins) steps[steps.length - 1] += text;
    else steps.push(kind + text);
  }
  return steps;
}

/** The place in a way's first word where the fewest triples of characters can stand, and those, in lower case. */
export function anchorOf(way) {
  const places = [];
  for (const step of way.filter((own) => own.of || own === ":")) {
    if (step === ":" || /\s/.test(step.of)) break;
    places.push(...Array.from({ length: step.min }, () => [...new Set(step.of.toLowerCase())].map((own) => [own])));
    if (step.min !== step.max) break;
  }
  const sizes = places.slice(2).map((third, at) => places[at].length * places[at + 1].length * third.length);
  const fewest = Math.min(...sizes);
  if (fewest > 64) throw new Error("Nothing near its start tells it from other text");
  const anchors = sizes.flatMap((size, at) => {
    const triples = size === fewest ? places.slice(at, at + 3).reduce(product) : [];
    return triples.length > 0 ? { at, triples: triples.map((triple) => triple.join("")) } : [];
  });
  // Of equals, one that is seldom part of a word or of a ruled line.
  const rarity = ({ triples: [first] }) => 4 * new Set(first).size + first.replace(/[^\d_jkqvwxz-]/g, "").length;
  return anchors.toSorted((a, b) => rarity(b) - rarity(a))[0];
}
