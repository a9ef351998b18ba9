// The REST API, which is the console's only back end.
import { parse } from "./json.js";

/** A request that the service refused, or that did not reach it. */
export class Refusal extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** A tag for addresses, which escapes what is put into them. @param {TemplateStringsArray} parts @param {unknown[]} values */
export const url = (parts, ...values) => String.raw({ raw: parts }, ...values.map((value) => encodeURIComponent(String(value))));

/** Adds to an address those of values that are not empty. @param {string} path @param {Record<string, string | undefined>} values */
export function withQuery(path, values) {
  const query = new URLSearchParams(Object.entries(values).flatMap(([name, value]) => (value ? [[name, value]] : [])));
  return query.size ? path + (path.includes("?") ? "&" : "?") + query : path;
}

/** @returns {never} */
function unreachable() {
  throw new Refusal("unreachable", "");
}

/** @param {string} path @param {RequestInit} [options] */
async function open(path, options) {
  const response = await fetch(path, options).catch(unreachable);
  if (response.ok) return response;
  const text = await response.text().catch(unreachable);
  const ours = response.headers.get("Content-Type")?.includes("json") && parse(text).error;
  throw ours ? new Refusal(ours.code, ours.message) : new Refusal("unavailable", `HTTP ${response.status}`);
}

/** @param {string} path @param {RequestInit} [options] */
export const fetchText = async (path, options) => (await open(path, options)).text().catch(unreachable);

/** @param {string} path */
export const get = async (path) => parse(await fetchText(path));

/** Tells what is on show that it may be out of date. */
export const changes = new EventTarget();

/** Reloads all on show whose address holds a text, such as an id. */
export const refresh = (about = "") => changes.dispatchEvent(new CustomEvent("change", { detail: about }));

/**
 * Makes a change. Even a refused one may show that the page is out of date.
 * @param {string} method @param {string} path @param {unknown} [body] Text and files are sent as they are.
 * @param {Record<string, string>} [headers]
 */
export async function send(method, path, body, headers) {
  try {
    const raw = typeof body === "string" || body instanceof Blob;
    return parse((await fetchText(path, { method, headers, body: raw ? body : JSON.stringify(body) })) || "null");
  } finally {
    refresh();
  }
}

export const randomID = () => Array.from(crypto.getRandomValues(new Uint8Array(12)), (byte) => byte.toString(16).padStart(2, "0")).join("");

let unanswered = { body: "", key: "" };

/** Starts work. Sent again after a lost reply, it starts no second task. @param {string} path @param {object} [submission] */
export async function sendOnce(path, submission) {
  const body = JSON.stringify(submission);
  if (unanswered.body !== path + body) unanswered = { body: path + body, key: randomID() };
  const reply = await send("POST", path, body, { "Idempotency-Key": unanswered.key });
  unanswered = { body: "", key: "" };
  return reply;
}

/** Saves a reply as a file, byte for byte. @param {string} path @param {string} name */
export async function download(path, name) {
  const href = URL.createObjectURL(await (await open(path)).blob().catch(unreachable));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * Yields a task's events in batches, until the stream ends or breaks.
 * @param {string} taskID @param {number} after @param {AbortSignal} signal @returns {AsyncGenerator<API.Event[]>}
 */
export async function* events(taskID, after, signal) {
  const response = await open(url`/api/tasks/${taskID}/events`, { signal, headers: { "Last-Event-ID": String(after) } });
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk; (chunk = await reader?.read()) && !chunk.done; ) {
    const blocks = (rest + chunk.value).split("\n\n");
    rest = blocks.pop() ?? "";
    yield blocks.flatMap((block) => {
      const fields = Object.fromEntries(block.split("\n").map((line) => line.split(/: (.*)/s, 2)));
      return fields.data ? [{ id: Number(fields.id), type: fields.event, data: parse(fields.data) }] : [];
    });
  }
}
