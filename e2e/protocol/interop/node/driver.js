// An official TypeScript client under remote control: `node driver.js 1|2`. It
// takes an order on each line of its input and prints a reply; the tests judge.
import { createInterface } from "node:readline";

const first = process.argv[2] === "1";
const modules = first
  ? ["index.js", "sse.js", "streamableHttp.js", "stdio.js"].map((file) => `@modelcontextprotocol/sdk/client/${file}`)
  : ["@modelcontextprotocol/client", "@modelcontextprotocol/client/stdio"];
const sdk = Object.assign({}, ...(await Promise.all(modules.map((name) => import(name)))));

// The SSE transport replaces the headers of its EventSource, Last-Event-ID among
// them. This fetch puts that one back.
function resumingFetch() {
  let lastID;
  return async (url, init) => {
    if (init.method === "POST") return fetch(url, init);
    if (lastID) init.headers.set("Last-Event-ID", lastID);
    const response = await fetch(url, init);
    const decoder = new TextDecoder();
    let unfinished = "";
    const noteIDs = new TransformStream({
      transform(chunk, next) {
        const events = (unfinished + decoder.decode(chunk, { stream: true })).split("\n\n");
        unfinished = events.pop();
        for (const event of events) lastID = /^id: (.+)/m.exec(event)?.[1] ?? lastID;
        next.enqueue(chunk);
      },
    });
    return new Response(response.body.pipeThrough(noteIDs), response);
  };
}

function transportFor({ transport, url, token, command, env, resumes }) {
  if (transport === "stdio") return new sdk.StdioClientTransport({ command, args: ["stdio"], env, stderr: "ignore" });
  const Transport = transport === "sse" ? sdk.SSEClientTransport : sdk.StreamableHTTPClientTransport;
  return new Transport(new URL(url), {
    requestInit: { headers: { Authorization: `Bearer ${token}` } },
    fetch: resumes ? resumingFetch() : undefined,
  });
}

// Version 1 accepts older revisions but has no option to ask for one.
function askFor(revision, transport) {
  const send = transport.send.bind(transport);
  transport.send = (message, options) => {
    if (message.method === "initialize") message.params.protocolVersion = revision;
    return send(message, options);
  };
  let agreed;
  const keep = transport.setProtocolVersion?.bind(transport);
  transport.setProtocolVersion = (version) => {
    agreed = version;
    keep?.(version);
  };
  return () => agreed;
}

let client;
const complaints = [];

const orders = {
  async connect(order) {
    const transport = transportFor(order);
    const options = order.revision < "2026" ? { supportedProtocolVersions: [order.revision] } : { versionNegotiation: { mode: "auto" } };
    const listChanged = { tools: { onChanged() {} } };
    client = new sdk.Client({ name: "interop", version: "1" }, first ? { listChanged } : { listChanged, ...options });
    client.onerror = (error) => complaints.push(String(error));
    const agreed = first ? askFor(order.revision, transport) : () => client.getNegotiatedProtocolVersion();
    await client.connect(transport);
    return { revision: agreed() };
  },
  async list() {
    return { tools: (await client.listTools()).tools.map((tool) => tool.name) };
  },
  async call({ name, arguments: args, wantProgress, timeout }) {
    let progress = 0;
    const options = { timeout, onprogress: wantProgress ? () => progress++ : undefined };
    const params = { name, arguments: args };
    const result = await (first ? client.callTool(params, undefined, options) : client.callTool(params, options));
    return { result, progress };
  },
  async close() {
    client.onerror = undefined; // closing aborts its own stream
    await client.close();
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const order = JSON.parse(line);
  const reply = await orders[order.do](order).catch((error) => ({ error: error.stack }));
  console.log(JSON.stringify({ ...reply, complaints: complaints.splice(0) }));
}
