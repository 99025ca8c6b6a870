// The bridge written on the TypeScript SDK.
import { timingSafeEqual } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/ajv";
import { z } from "zod";
import { tools } from "./tools.js";

// The SDK needs a server for each transport. What can be shared between them is made once.
const jsonSchemaValidator = new AjvJsonSchemaValidator();
const catalogue = JSON.parse(readFileSync(process.env.BENCH_CATALOGUE, "utf8")).tools.map(
  ({ name, title, description, annotations, inputSchema }) => [
    name,
    { title, description, annotations, inputSchema: z.fromJSONSchema(inputSchema) },
    async (args) => {
      const [text, structuredContent] = await tools[name](args);
      return { content: [{ type: "text", text }], structuredContent };
    },
  ]);

async function serve(transport) {
  const server = new McpServer({ name: "node", version: "1" }, { jsonSchemaValidator });
  for (const tool of catalogue) server.registerTool(...tool);
  await server.connect(transport);
}

const token = Buffer.from(`Bearer ${process.env.AIPI_BRIDGE_MCP_TOKEN}`);
const streams = new Map();

async function route(request, response) {
  const url = new URL(request.url, "http://localhost");
  if (url.pathname === "/ready") return response.end();
  const shown = Buffer.from(request.headers.authorization ?? "");
  if (shown.length !== token.length || !timingSafeEqual(shown, token)) return response.writeHead(401).end();

  if (url.pathname === "/sse") {
    const transport = new SSEServerTransport("/messages", response);
    streams.set(transport.sessionId, transport);
    response.on("close", () => streams.delete(transport.sessionId));
    return serve(transport);
  }
  if (url.pathname === "/mcp") {
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse: true });
    response.on("close", () => transport.close());
    await serve(transport);
    return transport.handleRequest(request, response);
  }
  const stream = url.pathname === "/messages" && streams.get(url.searchParams.get("sessionId"));
  return stream ? stream.handlePostMessage(request, response) : response.writeHead(404).end();
}

if (process.argv[2] === "stdio") {
  await serve(new StdioServerTransport());
} else {
  // Connections wait, idle, while the other servers take their turns.
  const listener = createServer({ keepAliveTimeout: 0 }, route).listen(0, "127.0.0.1", () =>
    console.error(JSON.stringify({ msg: "listening", public: `127.0.0.1:${listener.address().port}` })));
}
