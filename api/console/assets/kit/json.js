// JSON that keeps every digit. Only a small whole number becomes a JavaScript number. Any other
// stays as its text, in a form that JSON.stringify writes back unchanged.

/** Whether this browser can do that. */
export const keepsDigits = "rawJSON" in JSON;

/** A stretch of JSON with no number outside its strings, and the number after it. Its stack stays small however long the text is. */
const upToNumber = /((?:"[^"\\]*"|"[^]*?(?<!\\)(?:\\\\)*"|[^"\d-]+){0,100})([\d-][\d.eE+-]*)?/gy;

/**
 * A reviver could do this, but takes several times as long. Each number that must stay as text is parsed as its place
 * in a list, plus a half. No other fraction is left, so nothing can be mistaken for one.
 * @param {string} text @returns {any}
 */
export function parse(text) {
  /** @type {unknown[]} */
  const exact = [];
  const marked = text.replace(upToNumber, (whole, before, number = "0") =>
    (/^(0|-?[1-9]\d{0,14})$/.test(number) ? whole : before + (exact.push(JSON.rawJSON(number)) - 0.5)));
  /** @param {any} value */
  const restore = (value) => {
    if (typeof value === "number") return Number.isInteger(value) ? value : exact[value - 0.5];
    if (typeof value === "object") for (const key in value) if (typeof value[key] !== "string") value[key] = restore(value[key]);
    return value;
  };
  // eslint-disable-next-line no-restricted-properties
  return restore(JSON.parse(marked));
}

/** @param {unknown} value */
export const isNumber = (value) => typeof value === "number" || JSON.isRawJSON(value);

/** @param {unknown} value @returns {value is Record<string, unknown>} */
export const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value) && !isNumber(value);

/** A string as it is, and anything else as JSON. @param {unknown} value */
export const plain = (value) => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));

/** @param {unknown} value */
export const indented = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

/**
 * Each value within a value, with its path as the service spells it: lines[0].amount.
 * @param {unknown} value @param {string} path @returns {[string, unknown][]}
 */
export function leaves(value, path = "") {
  const inside = isObject(value) || Array.isArray(value) ? Object.entries(value) : [];
  if (inside.length === 0) return [[path, value]];
  return inside.flatMap(([key, item]) => leaves(item, Array.isArray(value) ? `${path}[${key}]` : path ? `${path}.${key}` : key));
}

/** Spells out characters that could hide or reorder part of a value. @param {string} text */
export const visible = (text) =>
  text.replace(/(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (odd) => `\\u${odd.codePointAt(0)?.toString(16).padStart(4, "0")}`);
