// The console's own words. English is the key, so the type check finds a text that has no Chinese.
import { zh } from "./zh.js";

/** @typedef {keyof typeof zh} Text */

const preferred = localStorage.getItem("language") ?? navigator.languages.find((tag) => /^(en|zh)\b/.test(tag)) ?? "en";
export let chinese = preferred.startsWith("zh");

export function switchLanguage() {
  chinese = !chinese;
  localStorage.setItem("language", chinese ? "zh" : "en");
}

const locale = () => (chinese ? "zh-CN" : (navigator.languages.find((tag) => /^en(-[A-Z]{2})?$/.test(tag)) ?? "en"));

/** @param {number} n */
export const count = (n) => (typeof n === "number" ? n.toLocaleString("en") : JSON.stringify(n));

/** @param {Text} text @param {Record<string, string | number>} [values] What each {name} stands for. */
export const t = (text, values = {}) =>
  (chinese ? zh[text] : text).replace(/\{(\w+)\}/g, (_, name) => (typeof values[name] === "number" ? count(values[name]) : values[name]));

/** @param {number} n @param {string} one The English for one. @param {Text} many */
export const plural = (n, one, many) => (n === 1 && !chinese ? one : t(many, { n }));

/** Making a format takes far longer than using one. @template T @param {(locale: string) => T} make */
function format(make) {
  const made = /** @type {Record<string, T>} */ ({});
  return () => (made[locale()] ??= make(locale()));
}

const moments = format((tag) => new Intl.DateTimeFormat(tag, { dateStyle: "medium", timeStyle: "medium" }));
const days = format((tag) => new Intl.DateTimeFormat(tag, { month: "short", day: "numeric", timeZone: "UTC" }));
const relatives = format((tag) => new Intl.RelativeTimeFormat(tag));

/** @param {string} time */
export const moment = (time) => moments().format(new Date(time));

/** @param {string} date */
export const day = (date) => days().format(new Date(date));

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const units = [["day", 86_400_000], ["hour", 3_600_000], ["minute", 60_000]];

/** "3 hours ago", or "in 2 days". @param {string} time */
export function relative(time) {
  const ahead = Date.parse(time) - Date.now();
  const unit = units.find(([, length]) => Math.abs(ahead) >= length);
  return unit ? relatives().format(Math.round(ahead / unit[1]), unit[0]) : t("just now");
}
