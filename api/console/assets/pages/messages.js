// A conversation's messages, with what its tasks are doing between them.
import { html, useState } from "../lib/index.min.js";
import { get, refresh, url, withQuery } from "../kit/api.js";
import { Act } from "../kit/forms.js";
import { isOpen, useFollow, useLoad } from "../kit/hooks.js";
import { count, t } from "../kit/language.js";
import { Markdown } from "../kit/markdown.js";
import { Badge, Card, Problem, Time } from "../kit/parts.js";
import { tone, word } from "../kit/words.js";
import { Review } from "./request/review.js";
import { RequestRow } from "./request/row.js";

/** How many tasks are followed at once. A browser allows a site six connections. */
const MAX_FOLLOWED = 2;

/**
 * What a task has said and called since it began, or since the request that is named in after.
 * @typedef {{after: string, text?: string, settled?: boolean, tool?: string, calls: Map<string, string>}} Deed
 * @typedef {{deeds: Deed[], after: string, status: string, reason?: string}} Activity
 */

/** @param {Activity} activity @param {API.Event} event */
function note(activity, { type, data }) {
  const { deeds, after } = activity;
  const last = deeds.at(-1);
  const speaking = last?.text !== undefined && !last.settled ? last : undefined;
  if (type === "text" && speaking) speaking.text += data.text;
  else if (type === "text") deeds.push({ after, text: data.text, calls: new Map() });
  else if (type === "text_reset" && speaking) deeds.pop();
  else if (type === "turn" && speaking) speaking.settled = true;
  else if (type === "status") Object.assign(activity, { status: data.status, reason: data.reason });
  else if (type === "request" && data.status === "open" && !data.voter && !data.notice) activity.after = data.id;
  else if (type === "call") {
    const deed = deeds.findLast((deed) => deed.calls.has(data.id)) ?? deeds.findLast((deed) => deed.tool === data.tool && deed.after === after);
    (deed ?? deeds[deeds.push({ after, tool: data.tool, calls: new Map() }) - 1]).calls.set(data.id, data.status);
  }
}

/** @param {{id: string, activities: Map<string, Activity>, redraw: () => void}} props */
function Follower({ id, activities, redraw }) {
  const [activity] = useState(() => ({ deeds: [], after: "", status: "running" }));
  useFollow(id, 0, (batch) => {
    activities.set(id, activity);
    for (const event of batch) note(activity, event);
    if (batch.some((event) => event.type === "request" || event.type === "status")) refresh("/api/sessions");
    redraw();
  });
  return null;
}

/** @param {Deed} deed */
const drawDeed = ({ text, tool, calls }) => (text !== undefined ? html`<${Markdown} of=${text} />` : html`<p class="deed">
  <code>${tool}</code>
  ${[...Map.groupBy(calls.values(), (status) => status)].map(([status, its]) =>
    html`<span class="badge ${tone(status)}">${word(status)}${calls.size > 1 && ` ${count(its.length)}`}</span>`)}
</p>`);

/** A request that is this person's to decide is shown whole, and any other as a row. @param {{id: string}} props */
function Asked({ id }) {
  const path = url`/api/approvals/${id}`;
  /** @type {API.Loaded<API.Request>} */
  const head = useLoad(`${path}?lines=false`);
  const mine = head.data?.status === "open" && head.data.roles.length === 0;
  /** @type {API.Loaded<API.Request>} */
  const whole = useLoad(mine && path);
  return html`<${Problem} of=${head.error ?? whole.error} />
    ${whole.data ? html`<${Review} request=${whole.data} mayDecide rows=${10} />` : head.data && !mine && html`<${Card}><${RequestRow} request=${head.data} /><//>`}`;
}

/** @param {API.Message} message */
const isOutcome = (message) => message.role !== "user" && !!message.task_id && !message.request_id;

/** The service breaks images and tags for the sake of other clients. Here they stay text anyway. @param {string} reply */
const asStreamed = (reply) => reply.replace(/([!<])\u2060/g, "$1");

/** @param {{message: API.Message}} props */
function Message({ message }) {
  if (message.role === "user") return html`<p class="said verbatim"><span class="unseen">${t("You")}: </span>${message.content}</p>`;
  if (message.request_id) return html`<${Asked} id=${message.request_id} />`;
  return html`<div class="answer">
    <${Markdown} of=${asStreamed(message.content)} />
    <p class="quiet"><${Badge} of=${message.kind} /> <${Time} of=${message.time} /> · <a href=${url`/tasks/${message.task_id}`}>${t("See the task")}</a></p>
  </div>`;
}

/** @param {{path: string, conversation: API.Conversation}} props */
export function Messages({ path, conversation }) {
  const [, setDrawn] = useState({});
  const [activities] = useState(() => /** @type {Map<string, Activity>} */ (new Map()));
  // The service gives the newest page. What has been seen stays, so that no gap opens as the conversation grows.
  const [known] = useState(() => /** @type {Map<number, API.Message>} */ (new Map()));
  const [older, setOlder] = useState(conversation.next);
  const learn = (/** @type {API.Conversation} */ page) => page.messages.forEach((message) => known.set(message.n, message));
  learn(conversation);
  const messages = [...known.values()].sort((a, b) => a.n - b.n);
  const loadOlder = async () => {
    const page = await get(withQuery(path, { cursor: older ?? "" }));
    learn(page);
    setOlder(page.next);
  };

  const latest = new Map(messages.flatMap((message) => (message.task_id ? [[message.task_id, message]] : [])));
  const followed = [...latest].filter(([, message], i) => !isOutcome(message) || i === latest.size - 1).slice(-MAX_FOLLOWED).map(([id]) => id);

  /** @param {API.Message} message */
  function following({ task_id: id = "", request_id: request = "", role, kind }) {
    const [activity, last] = [activities.get(id), latest.get(id)];
    if (!last || !(request ? role !== "user" : kind === "request")) return null;
    const ended = isOutcome(last);
    // What was last heard of a task that is no longer followed may be out of date.
    if (activity && isOpen(activity.status) && !followed.includes(id)) return null;
    // Once a task has succeeded, its last words are in its outcome.
    const deeds = activity?.deeds.filter((deed, i, all) => deed.after === request && !(last.kind === "succeeded" && deed.text && i === all.length - 1));
    const busy = !ended && followed.includes(id) && (activity?.after ?? "") === request && activity?.status !== "waiting";
    return html`${deeds?.map(drawDeed)}
      ${busy && html`<p class="working quiet"><a href=${url`/tasks/${id}`}>${activity?.status === "paused" ? `${t("Paused")}: ${activity.reason}` : t("Working…")}</a></p>`}`;
  }

  return html`
    ${older && html`<div><${Act} act=${loadOlder}>${t("Show earlier messages")}<//></div>`}
    ${messages.map((message) => html`<div key=${message.n} class="stack"><${Message} message=${message} />${following(message)}</div>`)}
    ${followed.map((id) => html`<${Follower} key=${id} id=${id} activities=${activities} redraw=${() => setDrawn({})} />`)}`;
}
