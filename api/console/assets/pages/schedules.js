// Schedules, and each one's runs. A skill's page makes them.
import { CalendarClock, html } from "../lib/index.min.js";
import { send, sendOnce, url } from "../kit/api.js";
import { Act, Ask } from "../kit/forms.js";
import { POLL, useLoad } from "../kit/hooks.js";
import { moment, t } from "../kit/language.js";
import { Badge, Card, Details, Facts, Heading, Pending, Problem } from "../kit/parts.js";
import { go } from "../kit/router.js";
import { List } from "../kit/tables.js";

/** @param {API.Schedule} schedule */
const state = (schedule) => html`<${Badge} of=${schedule.paused_by ? "paused" : "active"} />`;

/** @param {API.Schedule} schedule */
const timing = (schedule) => html`<code>${schedule.cron}</code> <span class="quiet">${schedule.time_zone}</span>`;

/** @param {API.Run | undefined} run */
const outcome = (run) => run && html`<${Badge} of=${(run.status === "started" && run.task_status) || run.status} />`;

export function SchedulesPage() {
  /** @type {API.Column<API.Schedule>[]} */
  const columns = [
    { name: t("Schedule"), kind: "main", cell: (schedule) => html`<a href=${url`/schedules/${schedule.id}`}>${schedule.name}</a>` },
    { name: t("Status"), cell: state },
    { name: t("When"), cell: timing },
    { name: t("Owner"), cell: (schedule) => schedule.owner },
    { name: t("Next run"), cell: ({ next_runs: [next] }) => next && moment(next) },
    { name: t("Last run"), cell: (schedule) => outcome(schedule.last_run) },
  ];
  return html`<${Heading} title=${t("Schedules")} lead=${t("Each run is an ordinary task, and waits for the same people.")} />
    <${Card}>
      <${List} path="/api/schedules" every=${POLL} label=${t("Schedules")} columns=${columns} icon=${CalendarClock}
        empty=${t("There are no schedules. Make one on a skill's page.")} />
    <//>`;
}

/** @param {API.PageProps} props */
export function SchedulePage({ me, id }) {
  const path = url`/api/schedules/${id}`;
  /** @type {API.Loaded<API.Schedule>} */
  const loaded = useLoad(path, POLL);
  const schedule = loaded.data;
  if (!schedule) return html`<${Pending} title=${t("Schedule")} loaded=${loaded} />`;
  const mine = schedule.owner === me.id;
  /** @type {API.Column<API.Run>[]} */
  const columns = [
    { name: t("Due"), kind: "main", cell: (run) => (run.task_id ? html`<a href=${url`/tasks/${run.task_id}`}>${moment(run.due)}</a>` : moment(run.due)) },
    { name: t("Status"), cell: (run) => html`${outcome(run)} ${run.times > 1 && `× ${run.times}`}` },
    { name: t("Reason"), kind: "text", cell: (run) => run.reason },
  ];
  return html`<${Heading} title=${schedule.name} back=${["/schedules", t("Schedules")]}>
      ${mine && html`<${Ask} label=${t("Run now")} title=${t("Run now")} submit=${() => sendOnce(`${path}/run`)}>
        <p>${t("This starts one more run, besides those that are due.")}</p>
      <//>`}
      ${(mine || me.roles.includes("admin")) && html`
        <${Act} act=${() => send("POST", path + (schedule.paused_by ? "/resume" : "/pause"))}>${t(schedule.paused_by ? "Resume" : "Pause")}<//>
        <${Ask} label=${t("Delete")} title=${t("Delete the schedule")} tone="danger" submit=${() => send("DELETE", path).then(() => go("/schedules"))}>
          <p>${t("Its tasks and audit events stay.")}</p>
        <//>`}
    <//>
    <${Problem} of=${loaded.error} />
    <${Card}><${Facts} of=${[
      [t("Status"), state(schedule)], [t("When"), timing(schedule)], [t("Next run"), schedule.next_runs[0] && moment(schedule.next_runs[0])],
      [t("Owner"), schedule.owner], [t("Namespace"), schedule.namespace], [t("Confirmed in advance"), t(schedule.confirmed ? "Yes" : "No")],
      [t("Skill"), schedule.skill], [t("Plan"), schedule.plan && html`<${Details} title=${t("Plan")} of=${schedule.plan} />`],
      [t("Parameters"), schedule.params && html`<${Details} title=${t("Parameters")} of=${schedule.params} />`],
    ]} /><//>
    <${Card} title=${t("Runs")}><${List} path="${path}/runs" every=${POLL} label=${t("Runs")} columns=${columns} empty=${t("It has not run yet.")} /><//>`;
}
