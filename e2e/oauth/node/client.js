// The official TypeScript client, given only a URL: `node client.js URL`. It signs
// in as the account "owner", rolls a die and prints the result.
import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const url = new URL(process.argv[2]);
const redirectUrl = "http://127.0.0.1/callback";

// browse follows the issuer's redirects, and returns the code that the last one carries.
async function browse(address) {
  const cookies = new Map();
  while (!address.href.startsWith(redirectUrl)) {
    const headers = { "X-Account": "owner", "X-Consent": "read write", Cookie: [...cookies.values()].join("; ") };
    const response = await fetch(address, { headers, redirect: "manual" });
    if (!response.headers.has("Location")) throw new Error(await response.text());
    for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
    address = new URL(response.headers.get("Location"), address);
  }
  return address.searchParams.get("code");
}

const saved = {};
const authProvider = {
  redirectUrl,
  clientMetadata: { redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
  clientInformation: () => saved.client,
  saveClientInformation: (client) => (saved.client = client),
  tokens: () => saved.tokens,
  saveTokens: (tokens) => (saved.tokens = tokens),
  codeVerifier: () => saved.verifier,
  saveCodeVerifier: (verifier) => (saved.verifier = verifier),
  redirectToAuthorization: async (address) => (saved.code = await browse(address)),
};

const Transport = url.pathname.endsWith("/sse") ? SSEClientTransport : StreamableHTTPClientTransport;
const newClient = () => new Client({ name: "typescript-sdk", version: "1" });

const first = new Transport(url, { authProvider });
await newClient().connect(first).catch((error) => {
  if (!(error instanceof UnauthorizedError)) throw error;
});
await first.finishAuth(saved.code);
await first.close();

const client = newClient();
await client.connect(new Transport(url, { authProvider }));
console.log(JSON.stringify(await client.callTool({ name: "random_roll", arguments: { notation: "1d6" } })));
await client.close();
