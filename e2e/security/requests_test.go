package security

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"aipibridge/e2e/testbed"
)

const publicURL = "https://bridge.localhost"

type secret struct{ name, text string }

// Shapes that AIPI_BRIDGE_MCP_TOKEN may have.
var singleTokens = []struct {
	shape string
	make  func(generator) string
}{
	{"hex", func(g generator) string { return g.text(hexDigits, 32) }},
	{"base64", func(g generator) string { return g.text(base62+"+/", 43) + "=" }},
	{"a phrase", func(g generator) string {
		return g.text(letters, 6) + "-" + g.text(letters, 7) + "-" + g.text(letters, 5)
	}},
	{"any printable characters", func(g generator) string { return "x" + g.text(base62+base62+`!"#%&'()*+,./:;=?@[\]^_|~`, 46) + "x" }},
}

// start returns a bridge that takes every kind of credential, and a secret of each kind.
func start(t *testing.T, g generator, single string) (*testbed.Rig, []secret) {
	token, path, revoked := "aipi_key_"+g.text(hexDigits, 48), "aipi_url_"+g.text(hexDigits, 48), "aipi_key_"+g.text(hexDigits, 48)
	own, issuer := g.text(base62, 24), testbed.StartIssuer(t)
	claims := testbed.Claims{"sub": "owner", "aud": publicURL, "scope": "write"}
	signed, opaque := issuer.JWT(claims), issuer.Opaque(g.text(base62+"-_", 43), claims)

	env := issuer.Env(t, publicURL)
	env["TOKEN"] = single
	env["CALLERS_FILE"] = testbed.TempFile(t, fmt.Sprintf(`version: 1
callers:
  vendor: {tools: all, credentials: [{token_sha256: "%x"}, {token_sha256: "%x"}, {path_sha256: "%x"}]}
  account: {tools: all, credentials: [{oauth_issuer: %q, oauth_subject: owner}]}
`, sha256.Sum256([]byte(token)), sha256.Sum256([]byte(own)), sha256.Sum256([]byte(path)), issuer.URL))
	rig := testbed.StartRig(t, testbed.Options{Env: env, Unlimited: true})
	for _, accepted := range []string{single, token, own, signed, opaque} {
		rig.Client(accepted).Call("random_roll", dice).Want(t, "ok")
	}
	return rig, []secret{
		{"the single token", single},
		{"a caller's token", token},
		{"a token that the operator hashed", own},
		{"a secret path", path},
		{"a JWT", signed},
		{"an opaque access token", opaque},
		{"a revoked token", revoked},
		{"a token that lacks its end", token[:40]},
		{"another bridge's single token", g.text(hexDigits, 64)},
		{"another service's key", "sk-" + g.text(base62, 40)},
	}
}

func TestNoPartOfARequestCarriesASecretOut(t *testing.T) {
	t.Parallel()
	for i, single := range singleTokens {
		t.Run(single.shape, func(t *testing.T) {
			t.Parallel()
			g, leaks := newGenerator(i), newDetector(t)
			rig, secrets := start(t, g, single.make(g))
			for _, s := range secrets {
				leaks.watch(s.name, s.text)
			}
			token := secrets[1].text
			if i > 0 {
				secrets = secrets[:1] // only the single token differs from the first run
			}
			broker := rig.Broker.Connect()
			messages := testbed.Must(broker.SubscribeSync(">"))
			testbed.Check(t, broker.Flush())

			served := 0
			for _, n := range g.Perm(len(places)) {
				p := places[n]
				for _, s := range secrets {
					p.post(rig, s.text, "")
					if p.post(rig, s.text, token) == http.StatusOK {
						served++
					}
					if p.body != "" && p.headers == "" {
						postOnStream(rig, token, fill(p.body, s.text), leaks, p.name)
					}
				}
				// After each place, since the page keeps only its latest entries.
				if !leaks.searchAdmin(rig.Bridge, "a secret in "+p.name, "/status.json") {
					leaks.search("the log", rig.Stop().Stderr)
					rig.Restart()
					rig.AwaitReady()
				}
			}
			leaks.stopAndSearch(rig.Bridge)
			testbed.Check(t, broker.Flush())
			if sent := searchMessages(leaks, messages); served < 10*len(secrets) || sent < 10*len(secrets) {
				t.Errorf("only %d requests were served and %d messages sent, so little was tested", served, sent)
			}
			for _, file := range testbed.Must(filepath.Glob(filepath.Join(rig.Env["STATE_DIR"], "*.jsonl"))) {
				leaks.search("the journal", string(testbed.Must(os.ReadFile(file))))
			}
			dryRun := testbed.Run(t, rig.Env, "serve", "--dry-run")
			leaks.search("--dry-run", dryRun.Stdout+dryRun.Stderr)
			if dryRun.Code != 0 {
				t.Errorf("%+v", dryRun)
			}
		})
	}
}

// postOnStream also looks at the page for a handshake, which shows only while its stream is open.
func postOnStream(rig *testbed.Rig, token, body string, leaks detector, where string) {
	stream := rig.Client(token).Open()
	defer stream.Close()
	if stream.Post(body).Status == http.StatusAccepted && strings.Contains(body, "clientInfo") {
		stream.Next()
		leaks.searchAdmin(rig.Bridge, "a stream with a secret in "+where, "/status.json")
	}
}

func searchMessages(leaks detector, messages *nats.Subscription) int {
	var all strings.Builder
	count, _, err := messages.Pending()
	testbed.Check(leaks.t, err)
	for range count {
		m := testbed.Must(messages.NextMsg(testbed.Patience))
		fmt.Fprintln(&all, m.Subject, m.Reply, m.Header, string(m.Data))
	}
	leaks.search("a NATS message", all.String())
	return count
}
