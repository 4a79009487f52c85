const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export const number = (value: number) => Math.round(value).toLocaleString("en");
export const shortNumber = (value: number) => SHORT.format(value);
export const percent = (part: number, whole: number) => `${whole > 0 ? Math.round((100 * part) / whole) : 0}%`;
export const count = (value: number, one: string, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;
export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** The start of `text`, with no half of a surrogate pair at its end. */
export function clip(text: string, characters: number): string {
  return text.length <= characters ? text : `${text.slice(0, characters).replace(/[\ud800-\udbff]$/, "")}…`;
}
