// The market of skills.
import { html, Plus, Sparkles } from "../lib/index.min.js";
import { send, withQuery } from "../kit/api.js";
import { Ask, Field, filtered, Filters } from "../kit/forms.js";
import { useLoad } from "../kit/hooks.js";
import { t } from "../kit/language.js";
import { Badge, Card, Heading, Icon, Notice, once } from "../kit/parts.js";
import { go } from "../kit/router.js";
import { Pages } from "../kit/tables.js";
import { Drafts, Savings, skillPage } from "./learned.js";

/** @param {API.Skill} skill */
export const badgesOf = (skill) => html`<${Badge} of=${skill.status} /> ${skill.learned && html`<${Badge} of="learned" />`}`;

/** @param {API.Skill[]} skills */
const tiles = (skills) => html`<ul class="tiles">${skills.map((skill) => html`<li key=${skill.name}>
  <a href=${skillPage(skill.name, skill.version)}>
    <p><strong>${skill.name}</strong> <span class="quiet">v${skill.version}</span></p>
    <p class="quiet">${skill.description} ${skill.phrasings && html`<q>${skill.phrasings[0]}</q>`}</p>
    <p>${badgesOf(skill)}</p>
  </a>
</li>`)}</ul>`;

/** @param {import("../kit/forms.js").Values} values */
async function publish({ document, namespace }) {
  const skill = await send("POST", withQuery("/api/admin/skills", { namespace: namespace.trim() }), document);
  go(skillPage(skill.name, skill.version));
}

const publishing = (/** @type {API.User} */ me) => html`
  <${Ask} look="primary" label=${html`<${Icon} of=${Plus} />${t("Publish a skill")}`} title=${t("Publish a skill")} submit=${publish}>
    <${Field} name="document" label=${t("Its document, in YAML or JSON")} rows="12" spellcheck=${false} required />
    <${Field} name="namespace" label=${t("Namespace")} initial=${me.namespaces[0]} hint=${t("It and those below it. * is all of them.")} />
  <//>`;

/** @param {API.PageProps} props */
export function SkillsPage({ me }) {
  const admin = me.roles.includes("admin");
  /** @type {API.Loaded<API.Page<API.Report>>} */
  const learned = useLoad(admin && "/api/admin/learned?limit=1000");
  return html`<${Heading} title=${t("Skills")} lead=${t("Jobs that are written down, or learned, and run without a model.")}>${admin && publishing(me)}<//>
    ${learned.data?.next && html`<${Notice}>${t("Drafts and savings cover only the first 1,000 learned skills.")}<//>`}
    <${Drafts} reports=${learned.data?.items ?? []} />
    <${Card}>
      <${Filters}><${Field} name="q" type="search" label=${t("Search the skills")} /><//>
      <${Pages} path=${filtered("/api/skills", ["q"])} draw=${tiles} icon=${Sparkles} empty=${t("No skills here. An admin installs them for a role.")} />
    <//>
    ${admin && html`<${Card} title=${t("Model calls saved")}>${once(learned, ({ items }) => html`<${Savings} reports=${items} />`)}<//>`}`;
}
