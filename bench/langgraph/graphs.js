// The agent and the payment run as LangGraph graphs, checkpointed in Postgres.
import { Annotation, interrupt, MessagesAnnotation, Send, START, StateGraph } from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { PostgresSaver } from "@langchain/langgraph-checkpoint-postgres";
import { MCPAdapter } from "@langchain/mcp-adapters";
import { ChatOpenAI } from "@langchain/openai";
import pg from "pg";

const { DATABASE_URL, MCP_URL = "", MODEL_URL } = process.env;

const checkpointer = new PostgresSaver(new pg.Pool({ connectionString: DATABASE_URL, max: 20 }));
await checkpointer.setup();

// The tools get the names that the scripted model knows.
const naming = { prefixToolNameWithServerName: false, additionalToolNamePrefix: "ledger" };
const tools = await new MCPAdapter({ servers: { ledger: { url: MCP_URL } }, ...naming }).listTools();
const ledger = Object.fromEntries(tools.map((tool) => [tool.name.replace("ledger__", ""), tool]));
const model = new ChatOpenAI({ model: "scripted", apiKey: "unused", configuration: { baseURL: MODEL_URL } }).bindTools(tools);

export const agent = new StateGraph(MessagesAnnotation)
  .addNode("model", async ({ messages }) => ({ messages: [await model.invoke(messages)] }))
  .addNode("tools", new ToolNode(tools))
  .addEdge(START, "model")
  .addConditionalEdges("model", toolsCondition)
  .addEdge("tools", "model")
  .compile({ checkpointer });

/** @typedef {{ id: string, amount_cents: number }} Invoice */

const Run = Annotation.Root({
  run: /** @type {typeof Annotation<string>} */ (Annotation)(),
  invoices: /** @type {typeof Annotation<Invoice[]>} */ (Annotation)(),
});

export const paymentRun = new StateGraph(Run)
  .addNode("list", async ({ run }) => JSON.parse(await ledger.list_invoices.invoke({ run_id: run })))
  .addNode("approve", () => {
    interrupt("Pay these?");
    return {};
  })
  .addNode("pay", async (/** @type {Invoice} */ { id, amount_cents }) => {
    await ledger.pay_invoice.invoke({ invoice_id: id, amount_cents });
    return {};
  })
  .addEdge(START, "list")
  .addEdge("list", "approve")
  .addConditionalEdges("approve", ({ invoices }) => invoices.map((invoice) => new Send("pay", invoice)))
  .compile({ checkpointer });
