// Conversations: the list of past ones, the open one, and the box to type in.
import { ArrowUp, html, Plus, Trash2, useLayoutEffect, useRef, useState } from "../lib/index.min.js";
import { get, randomID, Refusal, send, sendOnce, url, withQuery } from "../kit/api.js";
import { Ask, Field } from "../kit/forms.js";
import { POLL, useAction, useLoad } from "../kit/hooks.js";
import { t } from "../kit/language.js";
import { Icon, Notice, Problem, Time } from "../kit/parts.js";
import { go, query } from "../kit/router.js";
import { Pager } from "../kit/tables.js";
import { Messages } from "./messages.js";
import { strikeOuts } from "./request/decide.js";

/** What has been typed and not sent, by address, so that looking elsewhere loses none of it. @type {Map<string, string>} */
const drafts = new Map();

/** @param {string} id @param {string} namespace */
const pageOf = (id, namespace) => withQuery(url`/chat/${id}`, { namespace });

/** @param {{current: string, namespace: string}} props */
function Past({ current, namespace }) {
  const [cursors, setCursors] = useState(/** @type {string[]} */ ([]));
  /** @type {API.Loaded<{sessions: API.Session[], next: string | null}>} */
  const { data, error } = useLoad(withQuery("/api/sessions", { namespace, limit: "30", cursor: cursors.at(-1) }));
  const next = data?.next;
  return html`<nav class="past" aria-label=${t("Conversations")}>
    <${Problem} of=${error} />
    ${data?.sessions.length === 0 && html`<p class="quiet">${t("Your conversations will be listed here.")}</p>`}
    ${data?.sessions.map(({ session_id: id, summary, updated_at: time }) => html`
      <a key=${id} href=${pageOf(id, query().namespace)} aria-current=${id === current ? "page" : undefined}><span>${summary || id}</span><${Time} of=${time} /></a>`)}
    <${Pager} back=${cursors.length > 0 && (() => setCursors(cursors.slice(0, -1)))} on=${!!next && (() => setCursors([...cursors, next]))} />
  </nav>`;
}

/** @param {{say: (message: string) => Promise<void>}} props */
function Composer({ say }) {
  const box = useRef(/** @type {HTMLTextAreaElement | null} */ (null));
  const { busy, error, run } = useAction();
  const address = location.pathname;
  useLayoutEffect(() => void (matchMedia("(pointer: coarse)").matches || box.current?.focus({ preventScroll: true })), []);
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    const field = box.current;
    if (!field?.value.trim()) return;
    const message = field.value;
    run(async () => {
      await say(message);
      drafts.set(address, (field.value = field.value.startsWith(message) ? field.value.slice(message.length) : field.value));
    });
  };
  // Enter also picks a word in an input method, such as that for Chinese. Safari tells so only by the code 229.
  const keys = (/** @type {KeyboardEvent} */ event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && event.keyCode !== 229 && submit(event);
  return html`<form class="composer" aria-busy=${busy} onSubmit=${submit}>
    <${Problem} of=${error} />
    <div class="box">
      <textarea id="message" ref=${box} rows="1" aria-label=${t("Message")} placeholder=${t("Say what you need done")} defaultValue=${drafts.get(address) ?? ""}
        onKeyDown=${keys} onInput=${() => drafts.set(address, box.current?.value ?? "")} />
      <button class="primary" aria-label=${t("Send")}><${Icon} of=${ArrowUp} /></button>
    </div>
  </form>`;
}

/** Keeps the newest text in view, unless the reader has scrolled away from it. */
function useStickToEnd() {
  const list = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => {
    const page = document.documentElement;
    let height = 0;
    const grown = new ResizeObserver(() => {
      if (scrollY + innerHeight >= height - 80) scrollTo(0, page.scrollHeight);
      height = page.scrollHeight;
    });
    if (list.current) grown.observe(list.current);
    return () => grown.disconnect();
  }, []);
  return list;
}

/** @param {API.PageProps} props */
export function ChatPage({ me, id }) {
  const { namespace } = query();
  const [fresh] = useState(randomID);
  const [unheard, setUnheard] = useState(false);
  const [listing, setListing] = useState(false);
  const path = id && withQuery(url`/api/sessions/${id}`, { namespace });
  /** @type {API.Loaded<API.Conversation>} */
  const { data, error } = useLoad(path, POLL);
  const list = useStickToEnd();
  useLayoutEffect(() => void (document.title = `${t("Chat")} · Countersign`));

  const say = async (/** @type {string} */ message) => {
    // A word of consent confirms a whole request, and would send the lines that are struck out too.
    const lastOfTasks = new Map(data?.messages.map((said) => [said.task_id, said.request_id ?? ""]));
    if ([...lastOfTasks.values()].some((request) => strikeOuts.get(request)?.size)) {
      throw new Refusal("conflict", t("You have struck out lines above. Decide with the buttons there, or restore the lines, before you send a message."));
    }
    const { n, request_id: last = "" } = data?.messages.at(-1) ?? {};
    await sendOnce("/api/chat?wait=0s", { message, session_id: id || fresh, namespace, shown: strikeOuts.has(last) ? last : undefined });
    if (!path) return go(pageOf(fresh, namespace), { replace: true });
    get(withQuery(path, { limit: "1" })).then((now) => setUnheard(now.messages[0].n === n), () => {});
  };
  const home = withQuery("/chat", { namespace });
  const move = (/** @type {{currentTarget: HTMLSelectElement}} */ event) => go(withQuery("/chat", { namespace: event.currentTarget.value }));
  return html`<div class="chat">
    <header>
      <h1>${t("Chat")}</h1>
      <button class="phone" aria-expanded=${listing} onClick=${() => setListing(!listing)}>${t("Past")}</button>
      ${path && html`<${Ask} look="bare" label=${html`<${Icon} of=${Trash2} /><span class="unseen">${t("Delete the conversation")}</span>`}
        title=${t("Delete the conversation")} tone="danger" submit=${() => send("DELETE", path).then(() => go(home))}>
        <p>${t("Its tasks and audit events stay.")}</p>
      <//>`}
      <a class="button" href=${home}><${Icon} of=${Plus} />${t("New")}</a>
    </header>
    <div class="history ${listing ? "shown" : ""}">
      ${me.namespaces.length > 1 && html`<${Field} label=${t("Namespace")} initial=${namespace} options=${me.namespaces.map((name) => [name, name])} onChange=${move} />`}
      <${Past} key=${namespace} current=${id} namespace=${namespace} />
    </div>
    <div class="talk">
      <div class="messages" role="log" aria-label=${t("Messages")} ref=${list}>
        ${!id && html`<div class="welcome">
          <h2>${t("What needs doing?")}</h2>
          <p>${t("Ask in your own words. You see the exact calls before anything is changed, and a payment waits for a second person.")}</p>
        </div>`}
        ${data && html`<${Messages} path=${path} conversation=${data} />`}
        ${unheard && html`<${Notice}>${t("That message changed nothing. To decide on a request, use its buttons.")}<//>`}
        <${Problem} of=${error} />
      </div>
      <${Composer} say=${say} />
    </div>
  </div>`;
}
