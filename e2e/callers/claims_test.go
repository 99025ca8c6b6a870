package callers

import (
	"maps"
	"net/http"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
)

const publicURL = "https://bridge.example"

// withIssuer serves the account "owner", with these further settings.
func withIssuer(t *testing.T, issuer *testbed.Issuer, more testbed.Env) *site {
	s := newSite(t)
	s.token("new", "me", "--oauth-subject", "owner", "--oauth-issuer", issuer.URL)
	env := issuer.Env(t, publicURL)
	maps.Copy(env, more)
	s.serve(env)
	return s
}

func TestWithoutOAuthNothingIsAdvertised(t *testing.T) {
	s := newSite(t)
	s.token("new", "vendor")
	s.serve(testbed.Env{})
	if challenge := pings(t, s.Client(""), http.StatusUnauthorized, "missing_token").Header.Get("WWW-Authenticate"); challenge != `Bearer realm="aipi-bridge"` {
		t.Error(challenge)
	}
	answers(t, s.Client("").Do(http.MethodGet, "/.well-known/oauth-protected-resource/mcp", ""), http.StatusNotFound, "")
}

func TestAnIssuersOwnAudienceAndScopeNames(t *testing.T) {
	const client, read, write = "6f1c-client", "api://6f1c-client/Tasks.Read", "api://6f1c-client/Tasks.Write"
	issuer := testbed.StartIssuer(t)
	s := withIssuer(t, issuer, testbed.Env{"OAUTH_AUDIENCE": client, "OAUTH_READ_SCOPE": read, "OAUTH_WRITE_SCOPE": write})
	as := func(audience, claim, scope string) *testbed.Client {
		return s.Client(issuer.JWT(testbed.Claims{"sub": "owner", "aud": audience, claim: scope}))
	}
	contains(t, pings(t, s.Client(""), http.StatusUnauthorized, "").Header.Get("WWW-Authenticate"), `scope="`+read+" "+write+`"`)
	contains(t, s.Client("").Do(http.MethodGet, "/.well-known/oauth-protected-resource/mcp", "").Body, `["`+read+`","`+write+`"]`)

	lists(t, as(client, "scp", "Tasks.Read").RPC, readOnly)
	as(publicURL+"/mcp", "scope", write).Call(create, milk).Want(t, "ok")
	pings(t, as("another-client", "scope", write), http.StatusUnauthorized, "invalid_token")
	pings(t, as(client, "scope", "read write"), http.StatusForbidden, "insufficient_scope")
}

func TestIntrospectionAdmitsOnlyAccessTokens(t *testing.T) {
	issuer := testbed.StartIssuer(t)
	s := withIssuer(t, issuer, nil)
	for token, changes := range map[string]testbed.Claims{
		"access": {}, "hydra": {"token_use": "refresh_token"}, "keycloak": {"typ": "Refresh"}, "no-audience": {"aud": nil},
	} {
		claims := testbed.Claims{"sub": "owner", "aud": publicURL, "scope": "read"}
		maps.Copy(claims, changes)
		want := http.StatusUnauthorized
		if token == "access" {
			want = http.StatusOK
		}
		pings(t, s.Client(issuer.Opaque(token, claims)), want, "")
	}
}

func TestABrokenIssuerIsReportedBeforeAnyoneCalls(t *testing.T) {
	issuer := testbed.StartIssuer(t)
	issuer.Down.Store(true)
	s := withIssuer(t, issuer, nil)
	if line := s.AwaitLog("degraded", "part", "issuer"); !strings.Contains(line["error"], "OAUTH_ISSUER") {
		t.Error(line)
	}
	s.awaitHealth("degraded")
	issuer.Down.Store(false)
	s.awaitHealth("ok")
}
