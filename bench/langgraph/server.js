// The same thin front as ../peer/front.go.
import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

import { Command } from "@langchain/langgraph";

import { agent, paymentRun } from "./graphs.js";

const paymentsAtOnce = 16;
// Each payment in flight listens to the run's one abort signal.
setMaxListeners(0);

/** @type {Map<string, Promise<unknown>>} */
const approved = new Map();

/** @param {string} id */
const thread = (id) => /** @type {const} */ ({ configurable: { thread_id: id }, durability: "sync" });

/** @param {{ input?: string, params: { run: string } }} submission */
async function submit({ input, params }) {
  const id = randomUUID();
  if (!input) {
    await paymentRun.invoke(params, thread(id));
    return { id, status: "waiting" };
  }
  const { messages } = await agent.invoke({ messages: [{ role: "user", content: input }] }, thread(id));
  return { id, status: "succeeded", output: messages.at(-1)?.text };
}

/** @param {import("node:http").IncomingMessage} request */
async function answer(request) {
  const { pathname, searchParams } = new URL(request.url ?? "", "http://localhost");
  const [, , things, id] = pathname.split("/");
  switch (`${request.method} ${things ?? pathname}`) {
    case "GET /health":
      return {};
    case "POST tasks":
      return submit(JSON.parse(await text(request)));
    case "GET approvals":
      return { items: [{ id: searchParams.get("task_id") }] };
    case "POST approvals":
      approved.set(id, paymentRun.invoke(new Command({ resume: true }), { ...thread(id), maxConcurrency: paymentsAtOnce }));
      return {};
    case "GET tasks":
      await approved.get(id);
      approved.delete(id);
      return { id, status: "succeeded" };
    default:
      throw new Error(`no route for ${pathname}`);
  }
}

// Idle connections stay open, as they do in Go.
createServer({ keepAliveTimeout: 0 }, async (request, response) => {
  try {
    response.end(JSON.stringify(await answer(request)));
  } catch (error) {
    response.writeHead(500).end(JSON.stringify({ error: { code: "internal", message: String(error) } }));
  }
}).listen(Number(process.env.PORT), "127.0.0.1");
