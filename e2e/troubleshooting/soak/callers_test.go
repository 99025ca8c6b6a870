//go:build linux

package soak

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"time"

	"aipibridge/e2e/testbed"
)

// publicURL is only compared with a token's audience, and never contacted.
const publicURL = "https://bridge.localhost"

// credential returns the path prefix or the token of a client. Each kind has its turn.
func (s *soak) credential(n int) (prefix, token string) {
	name := clientName(n)
	claims := testbed.Claims{"sub": name, "aud": publicURL, "scope": "read write", "token_type": "Bearer"}
	switch n % 4 {
	case 0:
		return "/k/" + pathSecret(name), ""
	case 1:
		return "", s.issuer.JWT(claims)
	case 2:
		return "", s.issuer.Opaque("opaque-0123456789abcdef-"+name, claims)
	}
	return "", testbed.TokenOf(name)
}

// callersText has a caller for each client, perhaps one to revoke, and last of all an expired one.
func (s *soak) callersText(withTrial bool) string {
	text := "version: 1\ncallers:\n"
	add := func(name string, otherKinds bool) {
		hash := sha256.Sum256([]byte(testbed.TokenOf(name)))
		text += fmt.Sprintf("  %s:\n    tools: all\n    credentials:\n", name)
		if otherKinds {
			text += fmt.Sprintf("      - path_sha256: \"%x\"\n      - {oauth_issuer: %q, oauth_subject: %s}\n",
				sha256.Sum256([]byte(pathSecret(name))), s.issuer.URL, name)
		}
		text += fmt.Sprintf("      - token_sha256: \"%x\"\n", hash)
	}
	for n := range clientCount {
		add(clientName(n), true)
	}
	if withTrial {
		add("trial", false)
	}
	add("expired", false)
	return text + expiryLine
}

func pathSecret(name string) string { return "path-0123456789abcdef-" + name }

const expiryLine = "        expires: 2020-01-01\n"

func (s *soak) saveCallers(text string) {
	testbed.Check(s.t, os.WriteFile(s.callersFile, []byte(text), 0o600))
}

func (s *soak) admits(caller string) bool {
	time.Sleep(50 * time.Millisecond)
	return s.try(testbed.TokenOf(caller), http.MethodPost, "/mcp", testbed.Request(1, "ping", "{}")).Status == http.StatusOK
}

// rewriteCallers revokes a caller in a file that never stops changing, and then lets it in again.
func (s *soak) rewriteCallers() {
	testbed.Eventually(s.t, "the caller is let in", func() bool { return s.admits("trial") })
	testbed.Eventually(s.t, "the caller is revoked", func() bool {
		s.saveCallers(fmt.Sprintf("# saved at %v\n%s", time.Now(), s.callersText(false)))
		return !s.admits("trial")
	})
	testbed.Check(s.t, os.Rename(testbed.TempFile(s.t, s.callersText(true)), s.callersFile))
}
