// Connects with the official MCP client, lists the tools, and makes some calls.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const { url, key, calls } = JSON.parse(process.argv[2]);
const client = new Client({ name: "test", version: "1" });
await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { Authorization: `Bearer ${key}` } } }));
await client.ping();
const { tools } = await client.listTools();
const results = [];
for (const call of calls ?? []) {
  let progress = 0;
  try {
    const result = await client.callTool(call, undefined, { onprogress: () => progress++ });
    results.push({ text: result.content[0].text, task: result.structuredContent, failed: result.isError, progress });
  } catch (error) {
    results.push({ text: error.message, failed: true });
  }
}
await client.close();
console.log(JSON.stringify({ tools: Object.fromEntries(tools.map((tool) => [tool.name, tool.inputSchema])), results }));
