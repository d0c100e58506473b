// An MCP server on the official SDK, behind its OAuth router. Usage: oauth-server.mts PORT
// Clients and tokens outlive a restart, in grants.json. Sessions do not. Each refresh token works once.
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import express from "express";
import { InvalidGrantError, InvalidTokenError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import type { OAuthServerProvider } from "@modelcontextprotocol/sdk/server/auth/provider.js";
import { getOAuthProtectedResourceMetadataUrl, mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

const origin = new URL(`http://127.0.0.1:${process.argv[2]}`);
const resource = new URL("/mcp", origin);
const grants = existsSync("grants.json") ? JSON.parse(readFileSync("grants.json", "utf8")) : { clients: {}, expiries: {}, refresh: "", issued: 0, calls: 0 };
const save = () => writeFileSync("grants.json", JSON.stringify(grants));
const challenges = new Map();

function issue(audience) {
  if (audience?.href !== resource.href) throw new InvalidGrantError(`the resource is ${audience}`);
  const token = `access-${randomUUID()}`;
  grants.expiries[token] = Date.now() / 1000 + 3600;
  grants.refresh = `refresh-${randomUUID()}`;
  grants.issued++;
  save();
  return { access_token: token, token_type: "bearer", expires_in: 3600, refresh_token: grants.refresh };
}

const provider: OAuthServerProvider = {
  clientsStore: { getClient: (id) => grants.clients[id], registerClient: (client) => (grants.clients[client.client_id] = client) },
  async authorize(_, { codeChallenge, redirectUri, state }, response) {
    const code = randomUUID();
    challenges.set(code, codeChallenge);
    response.redirect(`${redirectUri}?${new URLSearchParams({ code, state })}`);
  },
  challengeForAuthorizationCode: async (_, code) => challenges.get(code),
  exchangeAuthorizationCode: async (_, _code, _verifier, _redirect, audience) => issue(audience),
  async exchangeRefreshToken(_, token, _scopes, audience) {
    if (token !== grants.refresh) throw new InvalidGrantError("the grant has ended");
    return issue(audience);
  },
  async verifyAccessToken(token) {
    if (!grants.expiries[token]) throw new InvalidTokenError("unknown token");
    return { token, clientId: "", scopes: [], expiresAt: grants.expiries[token] };
  },
};

function newServer() {
  const server = new McpServer({ name: "tracker", version: "1" });
  server.registerTool("count", {}, ({ authInfo }) => {
    grants.calls++;
    save();
    return { content: [{ type: "text", text: `call ${grants.calls} with token ${grants.issued}: ${authInfo?.token}` }] };
  });
  server.registerResource("board", "tracker://board", {}, (uri) => ({ contents: [{ uri: uri.href, text: "three open" }] }));
  server.registerPrompt("triage", {}, () => ({ messages: [{ role: "user", content: { type: "text", text: "Sort the board" } }] }));
  return server;
}

const app = express();
const sessions = new Map();
app.use(mcpAuthRouter({ provider, issuerUrl: origin, resourceServerUrl: resource }));
app.all("/mcp", requireBearerAuth({ verifier: provider, resourceMetadataUrl: getOAuthProtectedResourceMetadataUrl(resource) }), async (request, response) => {
  if (request.method === "GET") return response.sendStatus(405); // so that only a call can find out about a restart
  const id = request.headers["mcp-session-id"];
  if (id && !sessions.has(id)) return response.status(404).json({ jsonrpc: "2.0", id: null, error: { code: -32001, message: "Session not found" } });
  let transport = sessions.get(id);
  if (!transport) {
    transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, onsessioninitialized: (id) => void sessions.set(id, transport) });
    await newServer().connect(transport);
  }
  await transport.handleRequest(request, response);
});
app.get("/sse", async (_, response) => {
  const transport = new SSEServerTransport("/messages", response);
  sessions.set(transport.sessionId, transport);
  await newServer().connect(transport);
});
app.post("/messages", (request, response) => sessions.get(request.query.sessionId).handlePostMessage(request, response));
// This stands in for time passing.
app.get("/expire/:what", (request, response) => {
  for (const token in grants.expiries) grants.expiries[token] = 1;
  if (request.params.what === "grant") grants.refresh = "";
  response.end();
});
app.listen(Number(origin.port), origin.hostname, () => console.log("listening"));
