package oauth

import (
	"strings"
	"testing"

	"aipibridge/internal/outcome"
)

func TestMetadataNamesTheURLThatTheClientWasGiven(t *testing.T) {
	for path, endpoint := range map[string]string{"": "", "/": "", "/aipi": "", "/mcp": "/mcp", "/aipi/mcp/": "/mcp", "/aipi/sse": "/sse"} {
		want := `{"resource":"https://bridge.test/aipi` + endpoint + `","resource_name":"AIPI bridge","authorization_servers":["https://issuer.test/realm"],` +
			`"scopes_supported":["read","write"],"bearer_methods_supported":["header"]}`
		if got, _ := bridge.Metadata(path); string(got) != want {
			t.Errorf("%q: %s", path, got)
		}
	}
	if document, ok := bridge.Metadata("/other/mcp"); ok {
		t.Errorf("another resource: %s", document)
	}
	if document, ok := (Resource{}).Metadata(""); ok {
		t.Errorf("without OAuth: %s", document)
	}
}

func TestChallenge(t *testing.T) {
	want := `Bearer realm="aipi-bridge", error="insufficient_scope", scope="read write", ` +
		`resource_metadata="https://bridge.test/aipi/.well-known/oauth-protected-resource/mcp"`
	if got := bridge.Challenge(EndpointOf("/aipi/mcp/"), outcome.InsufficientScope); got != want {
		t.Error(got)
	}
	if got := bridge.Challenge(EndpointOf("/messages"), outcome.MissingToken); strings.Contains(got, "error") || !strings.HasSuffix(got, `/sse"`) {
		t.Error(got)
	}
	if got := bridge.Challenge("/mcp", outcome.UnknownSubject); got != "" {
		t.Errorf("signing in again would not help: %s", got)
	}
	if got := (Resource{}).Challenge("/mcp", outcome.MissingToken); got != `Bearer realm="aipi-bridge"` {
		t.Error(got)
	}
}
