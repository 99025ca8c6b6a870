package sseauth

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/sseauth/callers"
	"aipibridge/internal/sseauth/oauth"
)

const publicURL = "https://bridge.test"

type withIssuer struct {
	*Authenticator
	server *httptest.Server
	asked  *atomic.Int32
}

// startOAuth has an issuer whose active tokens are spelt SUBJECT.SCOPE.
func startOAuth(t testing.TB) withIssuer {
	asked := new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		subject, scope, active := strings.Cut(r.PostFormValue("token"), ".")
		fmt.Fprintf(w, `{"issuer":"http://%s","introspection_endpoint":"http://%[1]s","active":%t,"sub":%q,"scope":%q,"aud":%q,"exp":%d}`,
			r.Host, active, subject, scope, publicURL, time.Now().Add(time.Hour).Unix())
	}))
	t.Cleanup(server.Close)
	account := func(name, tools, issuer, more string) string {
		return fmt.Sprintf("  %s: {tools: [%s], credentials: [{oauth_subject: %[1]s, oauth_issuer: %[3]q%s}]}\n", name, tools, issuer, more)
	}
	file := everyone + account("owner", "gtd_task_list, gtd_task_create", server.URL, "") +
		account("former", "all", server.URL, ", expires: 1999-01-01") + account("foreign", "all", "https://other.test", "")
	resource := oauth.Resource{URL: publicURL, Issuer: server.URL, ReadScope: "read", WriteScope: "write"}
	return withIssuer{start(t, file, Options{OAuth: oauth.Options{Resource: resource, ClientID: "bridge"}}), server, asked}
}

func set(names ...string) access.Set {
	set, _ := callers.ParseTools(names...)
	return set
}

func TestAnAccountGetsWhatBothFileAndScopeAllow(t *testing.T) {
	a := startOAuth(t).Authenticator
	list, create, chat := set("gtd_task_list"), set("gtd_task_create"), set("bridge_chat")
	reader, writer := expect(t, a, "owner.read", "owner"), expect(t, a, "owner.write", "owner")
	if reader.Tools != list || writer.Tools != list|create || reader.Meter != writer.Meter || reader.Credential != writer.Credential {
		t.Errorf("%+v and %+v", reader, writer)
	}
	if got := reader.ScopeChallenge(list | create); !strings.Contains(got, `error="insufficient_scope", scope="read write", resource_metadata="`+publicURL) {
		t.Errorf("the challenge is %q", got)
	}
	if got := reader.ScopeChallenge(list) + reader.ScopeChallenge(create|chat) + writer.ScopeChallenge(chat) +
		expect(t, a, vendorKey, "vendor").ScopeChallenge(create) + expect(t, a, single, "default").ScopeChallenge(create); got != "" {
		t.Errorf("a challenge where no scope would help: %s", got)
	}
	if !reader.Live(time.Now()) || reader.Live(time.Now().Add(time.Hour)) {
		t.Error("a stream must last as long as its access token")
	}

	a.install(version{text: header})
	expect(t, a, "owner.write", "403 unknown_subject")
	if writer.Live(time.Now()) {
		t.Error("a revoked account's stream would stay open")
	}
}

func TestAnAccountAtTheIssuerIsNotEnough(t *testing.T) {
	a := startOAuth(t)
	for token, want := range map[string]string{
		"stranger.write": "403 unknown_subject", "OWNER.write": "403 unknown_subject", "foreign.write": "403 unknown_subject",
		"former.write": "403 unknown_subject", "owner.openid": "403 insufficient_scope", "junk": "401 invalid_token",
	} {
		expect(t, a.Authenticator, token, want)
	}
	// A path can spell the line break that a header cannot.
	spelt := a.server.URL + "\nowner"
	if got := who(a.Authenticate(request("/mcp"), spelt, netip.Addr{})); got != "401 invalid_token" || a.account("owner").Credential != callers.Hash(spelt) {
		t.Errorf("an account's id as a secret: %s", got)
	}
}

func TestTheBridgesOwnSecretsNeverGoToTheIssuer(t *testing.T) {
	a := startOAuth(t)
	expect(t, a.Authenticator, vendorKey[:40], "401 invalid_token")
	expect(t, a.Authenticator, lapsedKey, "401 expired_token")
	_, refusal := a.Authenticate(request("/mcp"), "owner.write", netip.Addr{})
	if refusal == nil || strings.Contains(refusal.Challenge, "resource_metadata") || a.asked.Load() != 0 {
		t.Errorf("%+v, after %d requests to the issuer", refusal, a.asked.Load())
	}
}
