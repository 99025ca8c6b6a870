// An authorization server on loopback: `node issuer.js ISSUER_URL jwt|opaque BRIDGE_SECRET RESOURCE...`.
// It prints its port, and issues tokens only for exactly those resources. In place of
// a login form, the browser's X-Account header says who signs in, and X-Consent
// which scopes they agree to.
import { generateKeyPairSync } from "node:crypto";
import { createServer } from "node:http";
import Provider, { errors } from "oidc-provider";

const [issuer, accessTokenFormat, bridgeSecret, ...resources] = process.argv.slice(2);

const provider = new Provider(issuer, {
  jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
  scopes: ["openid", "read", "write"],
  clients: [
    { client_id: "bridge", client_secret: bridgeSecret, grant_types: [], response_types: [] },
    {
      client_id: "vendor",
      token_endpoint_auth_method: "none",
      grant_types: ["authorization_code", "refresh_token"],
      redirect_uris: ["http://127.0.0.1/callback"],
    },
  ],
  findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
  issueRefreshToken: (_, client) => client.grantTypeAllowed("refresh_token"),
  ttl: { AccessToken: (_, token) => (token.accountId === "brief" ? 5 : 3600) },
  features: {
    devInteractions: { enabled: false },
    registration: { enabled: true },
    revocation: { enabled: true },
    introspection: { enabled: true, allowedPolicy: (_, client) => client.clientId === "bridge" },
    resourceIndicators: {
      useGrantedResource: () => true,
      getResourceServerInfo: (_, resource) => {
        if (!resources.includes(resource)) throw new errors.InvalidTarget();
        return { scope: "read write", accessTokenFormat };
      },
    },
  },
});

async function signIn(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  const accountId = request.headers["x-account"];
  const agreed = request.headers["x-consent"].split(" ");
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  for (const scope of ["read", "write"]) {
    if (agreed.includes(scope)) grant.addResourceScope(params.resource, scope);
    else grant.rejectResourceScope(params.resource, scope);
  }
  await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

const serve = provider.callback();
const server = createServer((request, response) => (request.url.startsWith("/interaction/") ? signIn : serve)(request, response));
server.listen(0, "127.0.0.1", () => console.log(`port ${server.address().port}`));
