// Exact arithmetic on amounts that are written in plain decimal notation.

/** @typedef {{units: bigint, places: number}} Decimal */

/** @param {string} text @returns {Decimal | undefined} */
export function decimal(text) {
  const [, whole, fraction = ""] = /^(-?\d{1,150})(?:\.(\d{1,150}))?$/.exec(text) ?? [];
  return whole ? { units: BigInt(whole + fraction), places: fraction.length } : undefined;
}

/** @param {Decimal} amount @param {number} places */
const scaled = (amount, places) => amount.units * 10n ** BigInt(places - amount.places);

/** @param {Decimal} a @param {Decimal} b @returns {Decimal} */
export function add(a, b) {
  const places = Math.max(a.places, b.places);
  return { units: scaled(a, places) + scaled(b, places), places };
}

/** @param {Decimal} a @param {Decimal} b */
export function compare(a, b) {
  const { units } = add(a, { units: -b.units, places: b.places });
  return Number(units > 0n) - Number(units < 0n);
}

/** With at least two places, and no digit dropped. @param {Decimal} amount */
export function written(amount) {
  const places = Math.max(amount.places, 2);
  const digits = String(scaled(amount, places)).replace("-", "").padStart(places + 1, "0");
  return `${amount.units < 0n ? "-" : ""}${digits.slice(0, -places)}.${digits.slice(-places)}`;
}

/** Writes 48210.50 as 48,210.50. A number with no decimals may be an id, and stays as it is. @param {string} text */
export const inThousands = (text) => (decimal(text) ? text.replace(/\B(?=(\d{3})+\.)/g, ",") : text);
