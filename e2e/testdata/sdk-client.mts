// Lists and calls the daemon's tools with the official TypeScript SDK, and prints what it got.
// The argument is the URL of /mcp, or else the path of claude-flow.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const target: string = process.argv[2];
const client: Client = new Client({ name: "test", version: "1" });
await client.connect(
  target.startsWith("http")
    ? new StreamableHTTPClientTransport(new URL(target))
    : new StdioClientTransport({ command: target, args: ["mcp"], env: process.env as Record<string, string> }),
);

// The SDK checks each result against the output schema that it listed.
async function call(name: string, args: Record<string, unknown>): Promise<Record<string, unknown>> {
  const result = await client.callTool({ name, arguments: args });
  return (result.structuredContent ?? result) as Record<string, unknown>;
}

const { tools } = await client.listTools();
const created = await call("tasksCreate", { type: "echo", description: "Say this back" });
await call("tasksWait", { taskId: created.taskId });
const status = await call("tasksStatus", { taskId: created.taskId });
const failure = await call("tasksStatus", { taskId: "nowhere" });
const resource = await client.readResource({ uri: `claude-flow://tasks/${created.taskId}/log` });
const { prompts } = await client.listPrompts();
await client.close();
console.log(JSON.stringify({ tools, status, failure, resource, prompts }));
