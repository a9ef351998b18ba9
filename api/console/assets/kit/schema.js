// Fields made from JSON Schemas, and the values that were typed into them.
import { html } from "../lib/index.min.js";
import { Refusal } from "./api.js";
import { Field, typedNumber } from "./forms.js";
import { indented, isNumber, parse, plain } from "./json.js";
import { t } from "./language.js";
import { Upload } from "./upload.js";

/** @typedef {Record<string, API.Schema>} Schemas */

/** A prefix keeps a parameter's name from meeting that of another field, or a property of the form. @param {string} name */
const fieldOf = (name) => `value:${name}`;

/** @param {API.Schema} schema */
const choicesOf = (schema) => schema.enum ?? (schema.type === "boolean" ? [true, false] : undefined);

/** @param {API.Schema} schema */
const takesNumber = (schema) => schema.type === "number" || schema.type === "integer";

/** As a field holds it, which is with one kind of line end. @param {API.Schema} schema */
const initialOf = (schema) => indented(schema.default)?.replace(/\r\n?/g, "\n");

/** The schema of a field that changes a value. @param {unknown} value @returns {API.Schema} */
export const schemaFor = (value) => ({ type: isNumber(value) ? "number" : typeof value, default: value });

/** @param {{name: string, schema: API.Schema, optional: boolean, job?: API.Job}} props */
function Value({ name, schema, optional, job }) {
  const choices = choicesOf(schema);
  const shared = { name: fieldOf(name), label: schema.title ?? name, hint: schema.description, required: !optional };
  const initial = initialOf(schema);
  if (choices) {
    const options = choices.map((choice) => [JSON.stringify(choice), typeof choice === "boolean" ? t(choice ? "Yes" : "No") : plain(choice)]);
    return html`<${Field} ...${shared} initial=${JSON.stringify(schema.default)} options=${[["", ""], ...options]} />`;
  }
  if (takesNumber(schema)) return html`<${Field} ...${shared} initial=${initial} inputmode="decimal" />`;
  const asJSON = { ...shared, initial, rows: 5, spellcheck: false, placeholder: "JSON" };
  if (job && schema.type === "array") return html`<${Upload} ...${shared} job=${job} param=${name}><${Field} ...${asJSON} hint="" required=${false} /><//>`;
  if (schema.type !== "string") return html`<${Field} ...${asJSON} />`;
  return html`<${Field} ...${shared} initial=${initial} ...${initial?.includes("\n") ? { rows: 4 } : { type: schema.format === "date" ? "date" : "text" }} />`;
}

/**
 * @param {{of: Schemas, required?: string[], job?: API.Job}} props Without required, a value with no default is.
 * A skill's lists can come from files.
 */
export const Values = ({ of, required, job }) => Object.entries(of).map(([name, schema]) =>
  html`<${Value} key=${name} name=${name} schema=${schema} job=${job} optional=${required ? !required.includes(name) : "default" in schema} />`);

/** @param {string} name @param {API.Schema} schema @param {string} text */
function read(name, schema, text) {
  if (choicesOf(schema)) return parse(text);
  if (takesNumber(schema)) return typedNumber(name, text);
  if (schema.type === "string") return text.trim();
  try {
    return parse(text.trim());
  } catch (error) {
    if (schema.type === undefined) return text.trim();
    throw new Refusal("invalid", `${t("{label} is not valid JSON.", { label: name })} ${/** @type {Error} */ (error).message}`);
  }
}

/**
 * The values that were given. One that is still its default is left out, and so is one that was cleared, unless it is text.
 * @param {Schemas} schemas @param {import("./forms.js").Values} typed
 */
export const readValues = (schemas, typed) => Object.fromEntries(Object.entries(schemas).flatMap(([name, schema]) => {
  const text = typed[fieldOf(name)];
  if (text === undefined) throw new Refusal("invalid", t("{label}: the file has not been read.", { label: name }));
  const cleared = !text.trim() && (schema.type !== "string" || !!schema.enum || !("default" in schema));
  return cleared || text.replaceAll("\r\n", "\n") === initialOf(schema) ? [] : [[name, read(name, schema, text)]];
}));
