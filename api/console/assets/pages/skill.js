// One skill: the form that runs it, what it does, and what an admin decides about it.
import { html, useState } from "../lib/index.min.js";
import { send, sendOnce, url } from "../kit/api.js";
import { Ask, Field, Form } from "../kit/forms.js";
import { useLoad } from "../kit/hooks.js";
import { t } from "../kit/language.js";
import { Card, Code, Empty, Facts, Heading, once, Pending, Problem, Tags, Time } from "../kit/parts.js";
import { go } from "../kit/router.js";
import { readValues, Values } from "../kit/schema.js";
import { Table } from "../kit/tables.js";
import { Evidence } from "./learned.js";
import { badgesOf } from "./skills.js";

/** @typedef {import("../kit/forms.js").Values} Typed */

const Timing = () => html`
  <${Field} name="schedule" label=${t("Name of the schedule")} required />
  <${Field} name="cron" label=${t("When")} required initial="0 9 * * MON" hint=${t("Minute, hour, day, month and weekday, as in cron.")} />
  <${Field} name="zone" label=${t("Time zone")} required initial=${Intl.DateTimeFormat().resolvedOptions().timeZone} />
  <label class="check"><input type="checkbox" name="confirmed" />${t("Confirm every run in advance. Approvers are still asked.")}</label>`;

/** @param {{skill: API.Skill, me: API.User}} props */
function Run({ skill, me }) {
  const [scheduled, setScheduled] = useState(false);
  const home = skill.learned ? skill.namespace : me.namespaces[0];
  const [namespace, setNamespace] = useState(home);
  const schemas = skill.params ?? {};
  const target = { skill: `${skill.name}@${skill.version}`, namespace };
  const submit = async (/** @type {Typed} */ typed) => {
    const job = { ...target, params: readValues(schemas, typed) };
    if (!scheduled) return go(url`/tasks/${(await sendOnce("/api/tasks", { ...job, dry_run: "dry" in typed || undefined })).id}`);
    const timing = { name: typed.schedule.trim(), cron: typed.cron, time_zone: typed.zone.trim(), confirmed: "confirmed" in typed };
    go(url`/schedules/${(await send("POST", "/api/schedules", { ...job, ...timing })).id}`);
  };
  return html`<${Form} submit=${submit} action=${t(scheduled ? "Make the schedule" : "Run")} buttons=${!scheduled && html`<button name="dry">${t("Dry run")}</button>`}>
    <${Values} of=${schemas} job=${target} />
    <${Field} label=${t("Namespace")} required initial=${home}
      onChange=${(/** @type {{currentTarget: HTMLInputElement}} */ event) => setNamespace(event.currentTarget.value.trim())} />
    <label class="check"><input type="checkbox" checked=${scheduled} onChange=${() => setScheduled(!scheduled)} />${t("Run it on a schedule")}</label>
    ${scheduled && html`<${Timing} />`}
  <//>`;
}

/** @param {{skill: API.Skill, path: string}} props */
function Installs({ skill, path }) {
  /** @type {API.Column<API.Install>[]} */
  const columns = [
    { name: t("Role"), kind: "main", cell: (install) => install.role },
    { name: t("Namespace"), cell: (install) => install.namespace },
    { name: t("Version"), cell: (install) => install.version },
    { name: t("Actions"), kind: "acts", cell: ({ role, namespace }) => html`
      <${Ask} label=${t("Uninstall")} title=${t("Uninstall")} tone="danger" submit=${() => send("POST", `${path}/uninstall`, { role, namespace })}>
        <p>${t("The role {role} loses what this skill grants.", { role })}</p>
      <//>` },
  ];
  const install = html`<${Ask} label=${t("Install for a role")} title=${t("Install for a role")} action=${t("Install")}
    submit=${(/** @type {Typed} */ typed) => send("POST", `${path}/install`, { role: typed.role.trim(), namespace: typed.namespace.trim() || undefined, version: skill.version })}>
    ${skill.tools && html`<p>${t("It grants these tools:")} <${Tags} of=${skill.tools} /></p>`}
    <${Field} name="role" label=${t("Role")} required hint=${t("* is everyone.")} />
    <${Field} name="namespace" label=${t("Namespace")} hint=${t("If empty, the widest that you may choose.")} />
  <//>`;
  return html`<${Card} title=${t("Installed for")} actions=${install}>
    ${skill.installs?.length
      ? html`<${Table} label=${t("Installed for")} columns=${columns} rows=${skill.installs} identify=${(/** @type {API.Install} */ one) => `${one.role} ${one.namespace}`} />`
      : html`<${Empty}>${t("It is not installed for any role.")}<//>`}
  <//>`;
}

/** @param {{name: string}} props */
function Document({ name }) {
  /** @type {API.Loaded<{yaml: string}>} */
  const loaded = useLoad(url`/api/skills/${name}/export`);
  return once(loaded, ({ yaml }) => html`<${Code} of=${yaml} />`);
}

/** @param {API.PageProps} props */
export function SkillPage({ me, id }) {
  /** @type {API.Loaded<API.Skill>} */
  const loaded = useLoad(url`/api/skills/${id}`);
  const skill = loaded.data;
  if (!skill) return html`<${Pending} title=${t("Skill")} loaded=${loaded} />`;
  const [admin, path, { version }] = [me.roles.includes("admin"), url`/api/admin/skills/${skill.name}`, skill];
  return html`<${Heading} title=${skill.name} lead=${skill.description} back=${["/skills", t("Skills")]}>
      ${admin && skill.status !== "active" && html`<${Ask} label=${t("Activate")} look="primary" title=${t("Activate this version")} submit=${() => send("POST", `${path}/activate`, { version })}>
        <p>${t("It will run without a model. Each of its calls still meets the rules, and waits for the same people.")}</p>
      <//>`}
      ${admin && skill.status !== "retired" && html`<${Ask} label=${t("Retire")} title=${t("Retire this version")} tone="danger" submit=${() => send("POST", `${path}/retire`, { version })}>
        <p>${t("It will no longer run, or grant anything.")}</p>
      <//>`}
    <//>
    <${Problem} of=${loaded.error} />
    <${Card}><${Facts} of=${[
      [t("Status"), badgesOf(skill)], [t("Reason"), skill.reason], [t("Version"), version], [t("Namespace"), skill.namespace],
      [t("Published"), html`${skill.published_by} · <${Time} of=${skill.published_at} />`], [t("Tools"), skill.tools && html`<${Tags} of=${skill.tools} />`],
    ]} /><//>
    <div class="pair">
      ${skill.status === "active" && skill.plan && html`<${Card} title=${t("Run")}><div class="inset"><${Run} skill=${skill} me=${me} /></div><//>`}
      <${Card} title=${t("What it does")}><div class="inset"><${Document} name="${skill.name}@${version}" /></div><//>
    </div>
    ${admin && (skill.learned ? html`<${Evidence} name=${skill.name} />` : html`<${Installs} skill=${skill} path=${path} />`)}`;
}
