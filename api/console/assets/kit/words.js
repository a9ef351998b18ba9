// What the API's fixed values are called, and how they are coloured.
import { t } from "./language.js";

/** @type {Record<string, [import("./language.js").Text, ("good" | "warn" | "bad" | "busy")?]>} */
const words = {
  running: ["Running", "busy"], waiting: ["Waiting", "warn"], paused: ["Paused", "warn"], succeeded: ["Succeeded", "good"],
  failed: ["Failed", "bad"], denied: ["Denied", "bad"], rejected: ["Rejected", "bad"], expired: ["Expired"], cancelled: ["Cancelled"],

  proposed: ["Proposed"], ready: ["Ready", "busy"], sending: ["Sending", "busy"], unknown: ["Outcome unknown", "warn"],
  skipped: ["Skipped"], not_sent: ["Not sent"], pending: ["Not started"], not_run: ["Not run"], started: ["Started"],

  read: ["Read"], write: ["Write", "busy"], outbound: ["Outbound", "warn"], dangerous: ["Dangerous", "bad"],

  open: ["Open", "warn"], approved: ["Approved", "good"], settled: ["Settled", "good"], withdrawn: ["Withdrawn"], revised: ["Revised"],

  shadow: ["In shadow"], draft: ["Draft", "warn"], active: ["Active", "good"], retired: ["Retired"], learned: ["Learned", "busy"],

  pinned: ["Pinned", "good"], quarantined: ["Quarantined", "warn"], healthy: ["Healthy", "good"], unhealthy: ["Out of service", "bad"],
  unreached: ["Not reached yet"], disabled: ["Disabled"], revoked: ["Revoked"],

  steps: ["Group"], value: ["Value"], guard: ["Check"], sleep: ["Wait"], ask: ["Ask the model"], input: ["Question"], undo: ["Undo"], recheck: ["Recheck"],

  model: ["Model"], skill: ["Skill"], plan: ["Plan"],
};

/** @param {string} value */
export const word = (value) => (Object.hasOwn(words, value) ? t(words[value][0]) : value);

/** @param {string} value */
export const tone = (value) => (Object.hasOwn(words, value) && words[value][1]) || "plain";
