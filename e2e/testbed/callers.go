package testbed

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
)

// TokenOf returns the credential of a caller in Options.Callers.
func TokenOf(caller string) string { return "testbed-" + caller + "-token-0123456789abcdef" }

// CallersFile returns the text of a callers file with entries like those of Options.Callers.
func CallersFile(callers map[string]string) string {
	var text strings.Builder
	text.WriteString("version: 1\ncallers:\n")
	for name, entry := range callers {
		fmt.Fprintf(&text, "  %s: {%s, credentials: [{token_sha256: \"%x\"}]}\n", name, entry, sha256.Sum256([]byte(TokenOf(name))))
	}
	return text.String()
}

// Callers is a rig's callers file. It does not exist until something writes it.
type Callers struct {
	Path string

	t testing.TB
}

// Run runs `aipi-bridge token` on the file.
func (c Callers) Run(args ...string) Output {
	c.t.Helper()
	return Run(c.t, Env{"CALLERS_FILE": c.Path}, append([]string{"token"}, args...)...)
}

// Token runs a `aipi-bridge token` that must succeed, and returns its standard output.
func (c Callers) Token(args ...string) string {
	c.t.Helper()
	out := Succeeds(c.t, Env{"CALLERS_FILE": c.Path}, append([]string{"token"}, args...)...)
	return strings.TrimSuffix(out, "\n")
}

// Text returns what the file holds.
func (c Callers) Text() string {
	c.t.Helper()
	return ReadFile(c.t, c.Path)
}

// Save writes the file in place, as many editors do.
func (c Callers) Save(text string) {
	c.t.Helper()
	Check(c.t, os.WriteFile(c.Path, []byte(text), 0o600))
}

// Edit replaces the first occurrence of a text that must be there.
func (c Callers) Edit(old, replacement string) {
	c.t.Helper()
	Contains(c.t, c.Text(), old)
	c.Save(strings.Replace(c.Text(), old, replacement, 1))
}

// ServeCallers starts the bridge of a rig that has none yet, with the callers file
// as its only source of credentials.
func (r *Rig) ServeCallers(env Env) {
	r.T.Helper()
	all := Env{"CALLERS_FILE": r.Callers.Path, "TOKEN": ""}
	maps.Copy(all, env)
	r.Bridge = StartBridge(r.T, r.Broker, all)
}

// Applied changes the callers file and waits until the bridge has read it, whether or not it is valid.
func (r *Rig) Applied(change func()) {
	r.T.Helper()
	reloads := func() int {
		return len(r.Log("reloaded", "file", "callers")) + len(r.Log("reload failed", "file", "callers"))
	}
	before := reloads()
	change()
	Eventually(r.T, "the change applies", func() bool { return reloads() > before })
}

// As returns a client with the credential of a caller in Options.Callers.
func (r *Rig) As(caller string) *Client { return r.Client(TokenOf(caller)) }
