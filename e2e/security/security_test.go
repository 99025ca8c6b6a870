// Package security tests that the built bridge shows no secret, wherever one is put.
// The folder abuse tests the other guards of docs/security.md.
package security

import (
	"flag"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

var seed = flag.Uint64("seed", 1, "chooses the secrets and the order of the requests")

const (
	hexDigits = "0123456789abcdef"
	letters   = "abcdefghijklmnopqrstuvwxyz"
	base62    = letters + "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
)

type generator struct{ *rand.Rand }

func newGenerator(stream int) generator {
	return generator{rand.New(rand.NewPCG(*seed, uint64(stream)))}
}

func (g generator) text(alphabet string, length int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[g.IntN(len(alphabet))]
	}
	return string(text)
}

// This many letters and digits in a row, of any secret, are a leak.
const leakLength = 12

// A detector finds parts of secrets, whatever has been done to their case and punctuation.
type detector struct {
	t     *testing.T
	parts map[string]string // to the name of their secret
}

func newDetector(t *testing.T) detector { return detector{t, map[string]string{}} }

func (d detector) watch(name, secret string) {
	secret = alphanumeric(secret)
	if len(secret) < leakLength {
		d.t.Fatalf("%s is too short to be found", name)
	}
	for i := 0; i+leakLength <= len(secret); i++ {
		d.parts[secret[i:i+leakLength]] = name
	}
}

// search reports the first few lines of text that hold part of a secret.
func (d detector) search(where, text string) (clean bool) {
	d.t.Helper()
	const maxReports = 5
	reports := 0
	for line := range strings.Lines(strings.ReplaceAll(text, "},{", "\n")) {
		plain := alphanumeric(line)
		for i := 0; i+leakLength <= len(plain) && reports < maxReports; i++ {
			if name, found := d.parts[plain[i:i+leakLength]]; found {
				d.t.Errorf("%s shows %s: %.400s", where, name, line)
				reports++
				break
			}
		}
	}
	return reports == 0
}

func alphanumeric(text string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' {
			return r
		}
		return -1
	}, strings.ToLower(text))
}

// searchAdmin looks at these pages of the admin listener.
func (d detector) searchAdmin(bridge *testbed.Bridge, after string, pages ...string) (clean bool) {
	d.t.Helper()
	clean = true
	for _, page := range pages {
		response := testbed.NewClient(d.t, bridge.AdminURL, "").Do(http.MethodGet, page, "")
		if response.Status != http.StatusOK {
			d.t.Fatalf("%s: %d", page, response.Status)
		}
		clean = d.search(page+" after "+after, response.Body) && clean
	}
	return clean
}

// stopAndSearch looks at all that a bridge has shown.
func (d detector) stopAndSearch(bridge *testbed.Bridge) {
	d.t.Helper()
	d.searchAdmin(bridge, "the run", "/", "/status.json", "/metrics")
	output := bridge.Stop()
	d.search("the log", output.Stdout+output.Stderr)
}
