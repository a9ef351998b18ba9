// One task: its outcome, steps, requests and calls, as they change.
import { Download, ExternalLink, html, useState } from "../lib/index.min.js";
import { download, send, url } from "../kit/api.js";
import { Act, Ask, Field } from "../kit/forms.js";
import { isOpen, useFollow, useLoad } from "../kit/hooks.js";
import { leaves, plain, visible } from "../kit/json.js";
import { count, moment, t } from "../kit/language.js";
import { Markdown } from "../kit/markdown.js";
import { Badge, Card, Code, Facts, Heading, Icon, Notice, once, Pending, Problem } from "../kit/parts.js";
import { go } from "../kit/router.js";
import { List, Pages } from "../kit/tables.js";
import { word } from "../kit/words.js";
import { Graph } from "./graph.js";
import { skillPage } from "./learned.js";
import { RequestRow } from "./request/row.js";
import { titleOf } from "./tasks.js";

/** How many values of a call its row shows. Its details have them all. */
const SHOWN_VALUES = 6;

/** @param {API.Call} call */
function argumentsOf(call) {
  const values = leaves(call.args);
  return html`<span class="arguments">
    ${values.slice(0, SHOWN_VALUES).map(([path, value]) => html`<span><span class="quiet">${visible(path)}</span> <bdi>${visible(plain(value))}</bdi></span>`)}
    ${values.length > SHOWN_VALUES && "…"}
  </span>`;
}

/** @param {API.Call} call */
const numberOf = (call) => Number(call.id.split(".").at(-1));

/** A result can be many megabytes, so it is fetched only when it is looked at. @param {{task: API.Task, call: API.Call}} props */
function Whole({ task, call }) {
  /** @type {API.Loaded<API.Page<API.Call>>} */
  const loaded = useLoad(url`/api/tasks/${task.id}/calls?limit=1&cursor=${numberOf(call) - 1}`);
  return once(loaded, ({ items }) => html`<${Code} of=${items[0]} />`);
}

/** @param {{task: API.Task}} props */
function Calls({ task }) {
  /** @type {API.Column<API.Call>[]} */
  const columns = [
    { name: t("Tool"), kind: "main tool", cell: (call) => html`<span class="quiet">${numberOf(call)}</span> <code>${call.tool}</code>` },
    { name: t("Arguments"), cell: argumentsOf },
    { name: t("Status"), cell: (call) => html`<${Badge} of=${call.status} />${call.note && html`<p class="hint">${visible(call.note)}</p>`}` },
    { name: t("Details"), kind: "acts", cell: (call) => html`<${Ask} label=${t("Show")} title=${call.tool}><${Whole} task=${task} call=${call} /><//>` },
  ];
  const tally = Object.entries(task.calls ?? {}).map(([status, n]) => `${word(status)} ${count(n)}`).join(" · ");
  return html`<${Card} title=${t("Calls")} actions=${tally && html`<span class="quiet">${tally}</span>
    <${Act} act=${() => download(url`/api/tasks/${task.id}/calls.csv`, `calls-${task.id}.csv`)}><${Icon} of=${Download} />CSV<//>`}>
    <${List} path=${url`/api/tasks/${task.id}/calls?results=false`} label=${t("Calls")} columns=${columns} empty=${t("There are no calls.")} />
  <//>`;
}

/** @param {API.PageProps} props */
export function TaskPage({ me, id }) {
  const path = url`/api/tasks/${id}`;
  /** @type {API.Loaded<API.Task>} */
  const loaded = useLoad(path);
  /** @type {API.Loaded<API.Page<API.Step>>} */
  const steps = useLoad(`${path}/steps`);
  /** @type {API.Loaded<API.Page<API.Request>>} */
  const { data: mine } = useLoad(url`/api/approvals?lines=false&task_id=${id}`);
  const [marked, setMarked] = useState(false);
  const task = loaded.data;
  useFollow(task && isOpen(task.status) && id, task?.last_event_id ?? 0);
  // The graph is waited for, as it would push what is below it from under the pointer.
  if (!task || !(steps.data || steps.error)) return html`<${Pending} title=${t("Task")} loaded=${{ error: loaded.error }} />`;

  const { usage } = task;
  const steers = task.requester === me.id || me.roles.includes("admin");
  const rows = (/** @type {API.Request[]} */ requests) => requests.map((request) => html`<${RequestRow} key=${request.id} request=${request} />`);
  return html`<${Heading} title=${titleOf(task)} back=${["/tasks", t("Tasks")]}
      lead=${html`<span role="status"><${Badge} of=${task.status} /> ${task.reason}</span> <code class="id">${id}</code>`}>
      ${mine?.items[0] && html`<a class="button primary" href=${url`/requests/${mine.items[0].id}`}>${t("Decide")}</a>`}
      ${steers && isOpen(task.status) && html`<${Ask} label=${t("Cancel")} title=${t("Cancel the task")} tone="danger" submit=${() => send("POST", `${path}/cancel`)}>
        <p>${t("Calls that were already sent run to their end. No other is sent.")}</p>
      <//>`}
      ${steers && task.status === "failed" && html`<${Ask} label=${t("Retry")} look="primary" title=${t("Retry the task")} submit=${() => send("POST", `${path}/retry`)}>
        <p>${t("It goes on from where it stopped. No call that succeeded is repeated.")}</p>
      <//>`}
      ${steers && task.route === "skill" && task.input && !isOpen(task.status) && !marked && html`<${Ask} label=${t("This was wrong")} title=${t("Mark the replay as wrong")} tone="danger"
        submit=${(/** @type {object} */ complaint) => send("POST", `${path}/wrong`, complaint).then(() => setMarked(true))}>
        <p>${t("A learned skill is then suspended, until an admin activates it again.")}</p>
        <${Field} name="comment" label=${t("Comment (optional)")} rows="2" maxlength="1000" />
      <//>`}
      ${me.roles.includes("admin") && task.route === "model" && task.status === "succeeded" && task.calls && html`
        <${Act} act=${() => send("POST", "/api/admin/skills/draft", { task_id: id }).then((skill) => go(skillPage(skill.name, skill.version)))}>${t("Draft a skill")}<//>`}
      <${Act} act=${() => download(`${path}/evidence`, `evidence-${id}.json`)}><${Icon} of=${Download} />${t("Evidence")}<//>
      <a class="button" href=${url`/temporal/tasks/${id}`} target="_blank">Temporal Web<${Icon} of=${ExternalLink} /></a>
    <//>
    <${Problem} of=${loaded.error ?? steps.error} />
    ${marked && html`<${Notice} role="status">${t("It is marked as wrong, and its skill is suspended.")}<//>`}
    ${task.error && html`<${Notice} tone="bad">${visible(task.error.message)}<//>`}
    <${Card}><${Facts} of=${[
      [t("Requester"), task.requester], [t("Namespace"), task.namespace], [t("Run by"), task.skill ?? word(task.route)],
      [t("Started"), moment(task.created_at)], [t("Ended"), task.ended_at && moment(task.ended_at)], [t("Model calls"), count(usage.model_calls)],
      [t("Tokens in / out"), `${count(usage.input_tokens)} / ${count(usage.output_tokens)}`],
    ]} /><//>
    ${task.input && task.input.trim() !== titleOf(task) && html`<${Card} title=${t("What was asked")}><div class="inset"><${Code} of=${task.input} /></div><//>`}
    ${task.output && html`<${Card} title=${t("Outcome")}><div class="inset"><${task.route === "model" ? Markdown : Code} of=${task.output} /></div><//>`}
    ${!!steps.data?.items.length && html`<${Card} title=${t("Steps")}><${Graph} steps=${steps.data.items} /><//>`}
    <${Card} title=${t("Requests")}><${Pages} path="${path}/requests?lines=false" draw=${rows} empty=${t("Nobody has been asked.")} /><//>
    <${Calls} task=${task} />`;
}
