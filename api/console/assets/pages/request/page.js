// A request's own page, to which the inbox and notifications lead.
import { html } from "../../lib/index.min.js";
import { url } from "../../kit/api.js";
import { isOpen, useFollow, useLoad } from "../../kit/hooks.js";
import { t } from "../../kit/language.js";
import { Badge, Heading, Pending, Problem, Time } from "../../kit/parts.js";
import { titleOf as titleOfTask } from "../tasks.js";
import { titleOf } from "./row.js";
import { Review } from "./review.js";

/** @param {API.PageProps} props */
export function RequestPage({ id }) {
  /** @type {API.Loaded<API.Request>} */
  const loaded = useLoad(url`/api/approvals/${id}`);
  const request = loaded.data;
  // The head comes long before the lines of a large run, and the rest loads meanwhile.
  /** @type {API.Loaded<API.Request>} */
  const { data: head = request } = useLoad(url`/api/approvals/${id}?lines=false`);
  /** @type {API.Loaded<API.Task>} */
  const { data: task } = useLoad(head && url`/api/tasks/${head.task_id}`);
  /** @type {API.Loaded<API.Page<API.Request>>} */
  const { data: mine, error } = useLoad(head && url`/api/approvals?lines=false&task_id=${head.task_id}`);
  useFollow(task && isOpen(task.status) && task.id, task?.last_event_id ?? 0);
  if (!request) return html`<${Pending} title=${t("Request")} loaded=${loaded} />`;

  const next = request.status !== "open" && mine?.items.find((other) => other.id !== id);
  const lead = html`${t("From {user}", { user: request.requester })} · <${Time} of=${request.created_at} />
    ${task && html` · ${task.namespace} · <a href=${url`/tasks/${task.id}`}>${titleOfTask(task)}</a> <${Badge} of=${task.status} />`}`;
  return html`<${Heading} title=${titleOf(request)} lead=${lead} back=${["/inbox", t("Inbox")]}>
      ${next && html`<a class="button primary" href=${url`/requests/${next.id}`}>${t("This task has another request for you")}</a>`}
    <//>
    <${Problem} of=${loaded.error ?? error} />
    <${Review} request=${request} mayDecide=${mine?.items.some((open) => open.id === id)} />`;
}
