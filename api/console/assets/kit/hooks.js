// What keeps a page in step with the service.
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "../lib/index.min.js";
import { changes, events, fetchText, refresh, Refusal } from "./api.js";
import { parse } from "./json.js";

/** How often, in milliseconds, a list that others change is read again. */
export const POLL = 5000;
/** While events keep coming, the time between two readings of one address doubles up to this. */
const PACE = 250;
const RECONNECT = 2000;

/** @param {number} time */
const pause = (time) => new Promise((resolve) => setTimeout(resolve, time));

/** Whether trying again would meet the same error. @param {unknown} error */
const lasts = (error) => error instanceof Refusal && ["not_found", "forbidden", "invalid"].includes(error.code);

/**
 * Reads an address, and again whenever it may have changed. A reading that fails keeps the last one, and is tried again.
 * @template T @param {string | false | undefined} path @returns {API.Loaded<T>}
 */
export function useLoad(path, every = 0) {
  const [state, setState] = useState(/** @type {API.Loaded<T> & {path?: string}} */ ({}));
  useLayoutEffect(() => {
    if (!path) return;
    const stop = new AbortController();
    const { signal } = stop;
    let [reading, stale, failed, text] = [false, false, false, ""];
    /** @type {T | undefined} */
    let data;
    const read = async () => {
      stale = true;
      if (reading) return;
      reading = true;
      for (let gap = PACE / 16; stale && !signal.aborted; await pause(stale ? (gap = Math.min(2 * gap, PACE)) : 0)) {
        stale = false;
        try {
          const now = await fetchText(path, { signal });
          if (now !== text) setState({ path, data: (data = parse(now)) });
          [text, failed] = [now, false];
        } catch (error) {
          if (!signal.aborted) setState({ path, data, error });
          [text, failed] = ["", !lasts(error)];
        }
      }
      reading = false;
    };
    changes.addEventListener("change", (event) => path.includes(/** @type {CustomEvent} */ (event).detail) && read(), { signal });
    const timer = setInterval(() => (every || failed) && !document.hidden && read(), every || POLL);
    read();
    return () => (stop.abort(), clearInterval(timer));
  }, [path, every]);
  return state.path === path ? state : {};
}

function useVisible() {
  const [visible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const note = () => setVisible(!document.hidden);
    document.addEventListener("visibilitychange", note);
    return () => document.removeEventListener("visibilitychange", note);
  }, []);
  return visible;
}

/** @param {string} status A task's. */
export const isOpen = (status) => ["running", "waiting", "paused"].includes(status);

/**
 * Follows a task to its end, and refreshes what is shown of it. A browser allows a site few
 * connections, so a hidden tab gives up its own.
 * @param {string | false | undefined} id @param {number} after The last event that is known.
 * @param {(batch: API.Event[]) => void} [take]
 */
export function useFollow(id, after, take) {
  const known = useMemo(() => ({ id: after, status: "running" }), [id]);
  const visible = useVisible();
  useLayoutEffect(() => {
    if (!id || !visible) return;
    const stop = new AbortController();
    const follow = async () => {
      for await (const batch of events(id, known.id, stop.signal)) {
        known.id = batch.at(-1)?.id ?? known.id;
        known.status = batch.findLast((event) => event.type === "status")?.data.status ?? known.status;
        take?.(batch);
        if (batch.some((event) => event.type !== "text")) refresh(id);
        if (batch.some((event) => event.type === "request" || event.type === "status")) refresh("/api/approvals");
      }
    };
    (async () => {
      while (!stop.signal.aborted && isOpen(known.status)) {
        // Reading the task again shows why its stream broke.
        await follow().catch((error) => (lasts(error) && stop.abort(), refresh(id)));
        await pause(RECONNECT);
      }
    })();
    return () => stop.abort();
  }, [id, visible]);
}

/** Runs one act at a time, and keeps its error. */
export function useAction() {
  const [state, setState] = useState(/** @type {{busy?: boolean, error?: unknown}} */ ({}));
  const running = useRef(false);
  /** @param {() => unknown} act */
  async function run(act) {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    try {
      await act();
      setState({});
    } catch (error) {
      setState({ error });
    }
    running.current = false;
  }
  return { ...state, run };
}
