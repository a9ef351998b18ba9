// What admins see of learned skills: the drafts that wait, the evidence for each, and what they have saved.
import { html } from "../lib/index.min.js";
import { url } from "../kit/api.js";
import { useLoad } from "../kit/hooks.js";
import { count, day, t } from "../kit/language.js";
import { Badge, Card, Empty, Facts, once, shortID } from "../kit/parts.js";
import { Table } from "../kit/tables.js";

/** How many skills have a bar of their own. */
const BARS = 10;
const DAYS = 30;

/** @param {string} name @param {number} version */
export const skillPage = (name, version) => url`/skills/${`${name}@${version}`}`;

/** @param {{reports: API.Report[]}} props */
export function Drafts({ reports }) {
  const drafts = reports.flatMap((report) => report.versions.filter(({ status }) => status === "draft").map((draft) => ({ ...report, ...draft })));
  /** @type {API.Column<(typeof drafts)[0]>[]} */
  const columns = [
    { name: t("Skill"), kind: "main", cell: ({ name, version }) => html`${name} <span class="quiet">v${version}</span>` },
    { name: t("Namespace"), cell: (draft) => draft.namespace },
    { name: t("Reason"), kind: "text", cell: (draft) => draft.reason },
    { name: t("Actions"), kind: "acts", cell: ({ name, version }) => html`<a class="button" href=${skillPage(name, version)}>${t("Review")}</a>` },
  ];
  return drafts.length > 0 && html`<${Card} title=${t("Drafts to review")}>
    <${Table} label=${t("Drafts to review")} columns=${columns} rows=${drafts} identify=${(/** @type {(typeof drafts)[0]} */ draft) => skillPage(draft.name, draft.version)} />
  <//>`;
}

/** A column for each of the last UTC days. @param {{reports: API.Report[]}} props */
function Days({ reports }) {
  const byDay = Map.groupBy(reports.flatMap((report) => report.days), (part) => part.day);
  const days = Array.from({ length: DAYS }, (_, i) => {
    const date = new Date(Date.now() - (DAYS - 1 - i) * 86_400_000).toISOString().slice(0, 10);
    return { name: day(date), saved: (byDay.get(date) ?? []).reduce((total, part) => total + part.saved.model_calls, 0) };
  });
  const most = Math.max(1, ...days.map(({ saved }) => saved));
  return html`<figure>
    <figcaption>${t("By day")}</figcaption>
    <div class="columns">
      <span aria-hidden="true">${count(most)}</span>
      <ol>${days.map(({ name, saved }) => html`<li title="${name}: ${count(saved)}">
        <i style=${{ height: `${(100 * saved) / most}%` }} /><span class="unseen">${name}: ${count(saved)}</span>
      </li>`)}</ol>
      <p aria-hidden="true"><span>${days[0].name}</span><span>${days[DAYS - 1].name}</span></p>
    </div>
  </figure>`;
}

/** @param {{reports: API.Report[]}} props */
export function Savings({ reports }) {
  const saving = reports.filter((report) => report.saved.model_calls > 0).sort((a, b) => b.saved.model_calls - a.saved.model_calls);
  const sum = (/** @type {(report: API.Report) => number} */ figure) => count(reports.reduce((total, report) => total + figure(report), 0));
  if (saving.length === 0) return html`<${Empty}>${t("Nothing yet. A job that the model has done three times becomes a skill, and then needs no model.")}<//>`;
  return html`<div class="inset stack">
    <dl class="totals">
      <div><dt>${t("Model calls")}</dt><dd>${sum(({ saved }) => saved.model_calls)}</dd></div>
      <div><dt>${t("Tokens")}</dt><dd>${sum(({ saved }) => saved.input_tokens + saved.output_tokens)}</dd></div>
      <div><dt>${t("Replays")}</dt><dd>${sum(({ replays }) => replays.succeeded)}</dd></div>
    </dl>
    <div class="pair"><${Days} reports=${reports} /><figure><figcaption>${t("The skills that saved most")}</figcaption><ol class="bars">${saving.slice(0, BARS).map(({ name, versions, saved }) => html`<li key=${name}>
      <a href=${skillPage(name, (versions.find(({ status }) => status === "active") ?? versions[0]).version)}>${name}</a>
      <span><i style=${{ width: `${(85 * saved.model_calls) / saving[0].saved.model_calls}%` }} />${count(saved.model_calls)}</span>
    </li>`)}</ol></figure></div>
    <p class="hint">${t("An estimate, from what each skill's examples cost.")}</p>
  </div>`;
}

/** @param {{name: string}} props */
export function Evidence({ name }) {
  /** @type {API.Loaded<API.Report>} */
  const loaded = useLoad(url`/api/admin/learned/${name}`);
  /** @param {unknown[]} links */
  const listed = (links) => links.length > 0 && html`<span class="actions">${links}</span>`;
  return html`<${Card} title=${t("What it rests on")}>${once(loaded, ({ evidence, replays, saved, versions }) => html`<${Facts} of=${[
    [t("Examples"), evidence.examples], [t("Predicted"), evidence.predicted], [t("Mispredicted"), evidence.mispredictions],
    [t("Replays"), replays.succeeded], [t("Handed to the model"), replays.handed_over], [t("Failed"), replays.failed],
    [t("Marked wrong"), replays.marked_wrong], [t("Model calls saved"), count(saved.model_calls)],
    [t("Tasks"), listed((evidence.tasks ?? []).map((id) => html`<a href=${url`/tasks/${id}`}><code>${shortID(id)}</code></a>`))],
    [t("Versions"), listed(versions.map(({ version, status }) => html`<span><a href=${skillPage(name, version)}>v${version}</a> <${Badge} of=${status} /></span>`))],
  ]} />`)}<//>`;
}
