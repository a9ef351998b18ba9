// The frame around every page, and which page an address shows.
import {
  CalendarClock, html, Inbox, Languages, ListChecks, LogOut, MessageSquare, OctagonPause, render, ShieldCheck, Sparkles, SunMoon,
  useErrorBoundary, useLayoutEffect, useRef, useState,
} from "./lib/index.min.js";
import { refresh } from "./kit/api.js";
import { POLL, useLoad } from "./kit/hooks.js";
import { keepsDigits } from "./kit/json.js";
import { chinese, switchLanguage, t } from "./kit/language.js";
import { Icon, Notice, Pending, Problem } from "./kit/parts.js";
import { moves } from "./kit/router.js";
import { AdminPage } from "./pages/admin/admin.js";
import { ChatPage } from "./pages/chat.js";
import { InboxPage } from "./pages/inbox.js";
import { RequestPage } from "./pages/request/page.js";
import { SchedulePage, SchedulesPage } from "./pages/schedules.js";
import { SkillPage } from "./pages/skill.js";
import { SkillsPage } from "./pages/skills.js";
import { TaskPage } from "./pages/task.js";
import { TasksPage } from "./pages/tasks.js";

/** @typedef {(props: API.PageProps) => unknown} Page */

/** By an address's first part: its section, its page, and its page when an id follows. @type {Record<string, [string, Page, Page]>} */
const routes = {
  chat: ["chat", ChatPage, ChatPage],
  inbox: ["inbox", InboxPage, InboxPage],
  requests: ["inbox", InboxPage, RequestPage],
  tasks: ["tasks", TasksPage, TaskPage],
  skills: ["skills", SkillsPage, SkillPage],
  schedules: ["schedules", SchedulesPage, SchedulePage],
  admin: ["admin", AdminPage, AdminPage],
};

const root = document.documentElement;
root.dataset.theme = localStorage.getItem("theme") ?? "";

/** Going back to the system's own theme follows the system again. */
function switchTheme() {
  const other = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  localStorage.setItem("theme", (root.dataset.theme = root.dataset.theme === other ? "" : other));
}

/** @param {{me: API.User, section: string}} props */
function Sections({ me, section }) {
  /** @type {API.Loaded<API.Page<API.Request>>} */
  const { data: inbox } = useLoad("/api/approvals?lines=false&limit=99", POLL);
  /** @param {string} name @param {string} label @param {import("lucide").IconNode} icon @param {unknown} [more] */
  const item = (name, label, icon, more) =>
    html`<a href="/${name}" aria-current=${name === section ? "page" : undefined}><${Icon} of=${icon} /><span>${label}</span>${more}</a>`;
  return html`<nav class="sections" aria-label=${t("Sections")}>
    ${item("chat", t("Chat"), MessageSquare)}
    ${item("inbox", t("Inbox"), Inbox, !!inbox?.items.length && html`<span class="waiting">${inbox.items.length}${inbox.next && "+"}</span>`)}
    ${item("tasks", t("Tasks"), ListChecks)}
    ${item("skills", t("Skills"), Sparkles)}
    ${item("schedules", t("Schedules"), CalendarClock)}
    ${me.roles.some((role) => role === "admin" || role === "auditor") && item("admin", t("Admin"), ShieldCheck)}
  </nav>`;
}

/** @param {{me?: API.User, redraw: () => void}} props */
const Account = ({ me, redraw }) => html`<div class="account">
  ${me && html`<p><strong>${me.id}</strong><span class="quiet">${me.roles.join(", ")}</span></p>`}
  <button class="bare" id="language" lang=${chinese ? "en" : "zh-Hans"} onClick=${() => (switchLanguage(), redraw())}>
    <${Icon} of=${Languages} />${chinese ? "English" : "中文"}
  </button>
  <button class="bare" id="theme" aria-label=${t("Light or dark")} title=${t("Light or dark")} onClick=${switchTheme}><${Icon} of=${SunMoon} /></button>
  <form method="post" action="/signin/out">
    <button class="bare" aria-label=${t("Sign out")} title=${t("Sign out")}><${Icon} of=${LogOut} /></button>
  </form>
</div>`;

function Halted() {
  /** @type {API.Loaded<API.Degradation>} */
  const { data } = useLoad("/api/admin/degrade", POLL);
  return !!data?.kill_switches.length && html`<${Notice} tone="bad" icon=${OctagonPause}>
    ${t("A kill switch is on, and the calls under it are held.")} <a href="/admin/killswitch">${t("Kill switch")}</a>
  <//>`;
}

/** A page that breaks says so, and leaves the frame standing. @param {{children: unknown}} props */
function Contained({ children }) {
  const [error] = useErrorBoundary((fault) => console.error(fault));
  return error ? html`<${Problem} of=${error} />` : children;
}

function Console() {
  const [, setDrawn] = useState({});
  const redraw = () => setDrawn({});
  const main = useRef(/** @type {HTMLElement | null} */ (null));
  /** @type {API.Loaded<API.User>} */
  const loaded = useLoad("/api/me");
  const me = loaded.data;
  const [, first, escaped = ""] = location.pathname.split("/");
  const [section, list, one] = routes[first || (me?.roles.includes("approver") ? "inbox" : "chat")];
  const id = decodeURIComponent(escaped);

  useLayoutEffect(() => {
    let shown = location.pathname;
    moves.addEventListener("move", () => {
      if (shown !== location.pathname) (scrollTo(0, 0), main.current?.focus({ preventScroll: true }));
      shown = location.pathname;
      redraw();
    });
    document.addEventListener("visibilitychange", () => document.hidden || refresh());
    matchMedia("(width < 48rem)").addEventListener("change", redraw);
  }, []);
  root.lang = chinese ? "zh-Hans" : "en";

  return html`
    <header class="side">
      <a class="skip" href="#main">${t("Skip to the content")}</a>
      <a class="brand" href="/"><img src=${import.meta.resolve("./mark.svg")} alt="" />Countersign</a>
      ${me && html`<${Sections} me=${me} section=${section} />`}
      <${Account} me=${me} redraw=${redraw} />
    </header>
    <main id="main" class="in-${section}" tabindex="-1" ref=${main}>
      ${me?.roles.includes("admin") && html`<${Halted} />`}
      ${me
        ? html`<${Contained} key="${me.id}/${first}/${id}"><${id ? one : list} me=${me} id=${id} /><//>`
        : html`<${Pending} title="Countersign" loaded=${loaded} />`}
    </main>`;
}

const tooOld = () => html`<main><${Notice} tone="bad">${t("This browser is too old to keep every digit of an amount. Please update it.")}<//></main>`;
render(html`<${keepsDigits ? Console : tooOld} />`, /** @type {HTMLElement} */ (document.getElementById("console")));
