// Markdown, drawn from its tokens as elements. HTML in it stays text, and no image is loaded.
import { h, html, Lexer, useMemo } from "../lib/index.min.js";
import { t } from "./language.js";

/** The lexer is slow on long, odd text, so a reply past this many characters is shown as it was written. */
const MAX_MARKDOWN = 20_000;

/** A link says where it leads, because its words may not. @param {string} href @param {unknown} label */
function link(href, label) {
  const target = URL.parse(href);
  if (!target || !["http:", "https:"].includes(target.protocol)) return label;
  const anchor = html`<a href=${target.href} target="_blank" rel="noopener noreferrer">${label}</a>`;
  return label === href || target.origin === location.origin ? anchor : html`${anchor} <span class="quiet">(${target.host})</span>`;
}

/** @param {import("marked").Tokens.Table} table */
function table({ header, rows }) {
  /** @param {string} tag @param {import("marked").Tokens.TableCell[]} cells */
  const row = (tag, cells) => html`<tr>${cells.map((cell) => h(cell.text ? tag : "td", { class: cell.align === "right" ? "number" : "" }, draw(cell.tokens)))}</tr>`;
  return html`<div class="grid" tabindex="0"><table><thead>${row("th", header)}</thead><tbody>${rows.map((cells) => row("td", cells))}</tbody></table></div>`;
}

/** @param {import("marked").Token[]} [tokens] @returns {any[]} */
const draw = (tokens = []) => /** @type {import("marked").MarkedToken[]} */ (tokens).map((token) => {
  switch (token.type) {
    case "space": case "def": return null;
    case "paragraph": return h("p", null, draw(token.tokens));
    case "heading": return h("p", { class: "title" }, draw(token.tokens));
    case "strong": case "em": case "del": case "blockquote": return h(token.type, null, draw(token.tokens));
    case "br": case "hr": return h(token.type, null);
    case "list": return h(token.ordered ? "ol" : "ul", {}, draw(token.items));
    // Each item keeps the number that it was written with, which may be an id.
    case "list_item": return html`<li value=${/^\s*(\d+)/.exec(token.raw)?.[1]}>${draw(token.tokens)}</li>`;
    case "table": return table(token);
    case "code": return html`<pre class="code" tabindex="0">${token.text}</pre>`;
    case "codespan": return h("code", null, token.text);
    case "link": return link(token.href, token.text === token.href ? token.href : draw(token.tokens));
    case "image": return html`<span class="quiet">[${t("Image not loaded")}: ${token.text}]</span>`;
    case "text": return token.tokens ? draw(token.tokens) : token.text;
    case "escape": return token.text;
    default: return token.raw;
  }
});

/** @param {string} text */
function blocks(text) {
  try {
    if (text.length <= MAX_MARKDOWN) return draw(Lexer.lex(text, { gfm: true, breaks: true }));
  } catch {
    // It is nested too deeply.
  }
  return html`<p class="verbatim">${text}</p>`;
}

/** @param {{of: string}} props */
export const Markdown = ({ of }) => html`<div class="prose">${useMemo(() => blocks(of), [of, t("Image not loaded")])}</div>`;
