// The list of tasks.
import { html, ListChecks } from "../lib/index.min.js";
import { url } from "../kit/api.js";
import { Field, filtered, Filters } from "../kit/forms.js";
import { POLL } from "../kit/hooks.js";
import { t } from "../kit/language.js";
import { Badge, Card, Heading, shortID, Time } from "../kit/parts.js";
import { List } from "../kit/tables.js";
import { word } from "../kit/words.js";

const statuses = ["running", "waiting", "paused", "succeeded", "failed", "denied", "rejected", "expired", "cancelled"];
const MAX_TITLE = 120;

/** @param {API.Task} task */
export function titleOf({ input = "", skill, id }) {
  const start = Array.from(input.trim().slice(0, 2 * MAX_TITLE + 1));
  return start.slice(0, MAX_TITLE).join("") + (start.length > MAX_TITLE ? "…" : "") || skill || `${t("Plan")} ${shortID(id)}`;
}

export function TasksPage() {
  /** @type {API.Column<API.Task>[]} */
  const columns = [
    { name: t("Task"), kind: "main", cell: (task) => html`<a href=${url`/tasks/${task.id}`}>${titleOf(task)}</a>` },
    { name: t("Status"), cell: (task) => html`<${Badge} of=${task.status} />` },
    { name: t("Requester"), cell: (task) => task.requester },
    { name: t("Run by"), kind: "short", cell: (task) => word(task.route) },
    { name: t("Started"), kind: "short", cell: (task) => html`<${Time} of=${task.created_at} />` },
  ];
  return html`<${Heading} title=${t("Tasks")} lead=${t("Yours, those that you were asked about, and those that you oversee.")} />
    <${Card}>
      <${Filters}>
        <${Field} name="status" label=${t("Status")} options=${[["", t("Any")], ...statuses.map((status) => [status, word(status)])]} />
        <${Field} name="requester" label=${t("Requester")} />
        <${Field} name="namespace" label=${t("Namespace")} />
      <//>
      <${List} path=${filtered("/api/tasks", ["status", "requester", "namespace"])} every=${POLL} label=${t("Tasks")} columns=${columns}
        icon=${ListChecks} empty=${t("No tasks here yet. Start one in the chat, or run a skill.")} />
    <//>`;
}
