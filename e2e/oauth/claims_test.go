// Package oauth tests docs/oauth.md. The tests with a real issuer need the tag `external`.
package oauth

import (
	"maps"
	"net/http"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const (
	publicURL    = "https://bridge.localhost"
	roll, d6     = "random_roll", `{"notation":"1d6"}`
	create, milk = "gtd_task_create", `{"title":"Buy milk"}`
	readOnly     = "gtd_task_list gtd_task_search internal_docs_query random_roll"
)

// withIssuer serves the account "owner", with these further settings.
func withIssuer(t *testing.T, issuer *testbed.Issuer, more testbed.Env) *testbed.Rig {
	t.Parallel()
	s := testbed.StartRig(t, testbed.Options{NoBridge: true})
	s.Callers.Token("new", "me", "--oauth-subject", "owner", "--oauth-issuer", issuer.URL)
	env := issuer.Env(t, publicURL)
	maps.Copy(env, more)
	s.ServeCallers(env)
	return s
}

func TestWithoutOAuthNothingIsAdvertised(t *testing.T) {
	t.Parallel()
	s := testbed.StartRig(t, testbed.Options{NoBridge: true})
	s.Callers.Token("new", "vendor")
	s.ServeCallers(nil)
	if challenge := s.Client("").Ping().Want(t, http.StatusUnauthorized, "missing_token").Header.Get("WWW-Authenticate"); challenge != `Bearer realm="aipi-bridge"` {
		t.Error(challenge)
	}
	s.Client("").Do(http.MethodGet, "/.well-known/oauth-protected-resource/mcp", "").Want(t, http.StatusNotFound, "")
}

func TestAnIssuersOwnAudienceAndScopeNames(t *testing.T) {
	const client, read, write = "6f1c-client", "api://6f1c-client/Tasks.Read", "api://6f1c-client/Tasks.Write"
	issuer := testbed.StartIssuer(t)
	s := withIssuer(t, issuer, testbed.Env{"OAUTH_AUDIENCE": client, "OAUTH_READ_SCOPE": read, "OAUTH_WRITE_SCOPE": write})
	as := func(audience, claim, scope string) *testbed.Client {
		return s.Client(issuer.JWT(testbed.Claims{"sub": "owner", "aud": audience, claim: scope}))
	}
	testbed.Contains(t, s.Client("").Ping().Want(t, http.StatusUnauthorized, "").Header.Get("WWW-Authenticate"), `scope="`+read+" "+write+`"`)
	testbed.Contains(t, s.Client("").Do(http.MethodGet, "/.well-known/oauth-protected-resource/mcp", "").Body, `["`+read+`","`+write+`"]`)

	testbed.WantTools(t, as(client, "scp", "Tasks.Read").RPC, readOnly)
	as(publicURL+"/mcp", "scope", write).Call(create, milk).Want(t, "ok")
	as("another-client", "scope", write).Ping().Want(t, http.StatusUnauthorized, "invalid_token")
	as(client, "scope", "read write").Ping().Want(t, http.StatusForbidden, "insufficient_scope")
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
		s.Client(issuer.Opaque(token, claims)).Ping().Want(t, want, "")
	}
}

func TestABrokenIssuerIsReportedBeforeAnyoneCalls(t *testing.T) {
	issuer := testbed.StartIssuer(t)
	issuer.Down.Store(true)
	s := withIssuer(t, issuer, nil)
	if line := s.AwaitLog("degraded", "part", "issuer"); !strings.Contains(line["error"], "OAUTH_ISSUER") {
		t.Error(line)
	}
	s.AwaitHealth("degraded")
	issuer.Down.Store(false)
	s.AwaitHealth("ok")
}
