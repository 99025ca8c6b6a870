package callers

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"aipibridge/e2e/testbed"
)

// entryOf takes five lines, and its credential is testbed.TokenOf(name).
func entryOf(name string) string {
	return fmt.Sprintf("  %s:\n    tools: all\n    credentials:\n      - created: 2020-01-01\n        token_sha256: %x\n",
		name, sha256.Sum256([]byte(testbed.TokenOf(name))))
}

const head = "version: 1\ncallers:\n"

// reloadNow does not wait for a poll.
func reloadNow(s *testbed.Rig) { s.Applied(func() { s.Signal(syscall.SIGHUP) }) }

func served(bridge *testbed.Bridge) string {
	var names []string
	for _, name := range []string{"ann", "bob"} {
		if bridge.Client(testbed.TokenOf(name)).Do(http.MethodPost, "/mcp", ping).Status == http.StatusOK {
			names = append(names, name)
		}
	}
	return strings.Join(names, " ")
}

func TestOnlyValidEntriesAreServedWhateverCameBefore(t *testing.T) {
	s := newRig(t)
	ann, bob := entryOf("ann"), entryOf("bob")
	whole := head + ann + bob
	const past = "        expires: 2020-01-02\n"
	write := func(text string) func() error {
		return func() error { return os.WriteFile(s.Callers.Path, []byte(text), 0o600) }
	}
	s.Callers.Save(whole)
	s.ServeCallers(testbed.Env{"RATE_LIMIT": "1000000"}) // so that a 429 never passes for not being served
	for _, c := range []struct {
		name, before string
		change       func() error
		want         string
	}{
		{"no tools", whole, write(strings.Replace(whole, "all\n", "[]\n", 1)), "bob"},
		{"an unknown key", whole, write(whole + "    disabled: true\n"), "ann"},
		{"replaced by a faulty entry", head + ann, write(head + strings.Replace(bob, "all\n", "[al]\n", 1)), ""},
		{"expired, and not YAML elsewhere", whole, write(head + ann + past + bob + "  ["), ""},
		{"an unknown key outside the entries", whole, write(whole + "disabled: true\n"), ""},
		{"a name twice", whole, write(whole + "  ANN: {tools: read-only}\n"), "bob"},
		{"a credential twice", whole, write(whole + strings.Replace(ann, "ann", "copy", 1)), "bob"},
		{"a credential twice, once in a faulty entry", whole, write(whole + strings.NewReplacer("ann", "copy", "all", "al").Replace(ann)), "bob"},
		{"commented out", whole, write("#" + strings.ReplaceAll(whole, "\n", "\n#")), ""},
		{"emptied", whole, write(""), ""},
		{"deleted", whole, func() error { return os.Remove(s.Callers.Path) }, ""},
		{"unreadable, to root as well", whole, func() error { return errors.Join(os.Remove(s.Callers.Path), os.Mkdir(s.Callers.Path, 0o700)) }, ""},
		{"open to others", whole, func() error { return os.Chmod(s.Callers.Path, 0o666) }, ""},
		{"a last expiry deleted", whole + past, write(whole), "ann bob"},
	} {
		testbed.Check(t, os.RemoveAll(s.Callers.Path))
		s.Callers.Save(c.before)
		reloadNow(s)
		testbed.Check(t, c.change())
		reloadNow(s)
		// After a stall, a poll and the signal both reload, so the line in the log may be of the version before.
		testbed.Eventually(t, fmt.Sprintf("%s: it serves %q", c.name, c.want), func() bool { return served(s.Bridge) == c.want })
		fresh := testbed.LaunchBridge(t, testbed.Env{"CALLERS_FILE": s.Callers.Path, "TOKEN": ""})
		if got := served(fresh); got != c.want {
			t.Errorf("%s: after a restart it serves %q, want %q", c.name, got, c.want)
		}
		fresh.Kill()
	}
}

func TestTheLineAtFaultIsNamedEverywhere(t *testing.T) {
	s := newRig(t)
	s.Callers.Save(head + entryOf("ann") + entryOf("bob"))
	s.ServeCallers(nil)
	faulty, bystander := s.As("ann").Connect(), s.As("bob").Connect()
	healthy := func() float64 { return s.Metric("aipi_bridge_last_reload_successful", "file", "callers") }

	s.Callers.Edit("tools:", "tols:")
	const mistake = `line 4: unknown key "tols"`
	testbed.Contains(t, s.AwaitLog("reload failed", "file", "callers")["error"], s.Callers.Path, mistake)
	faulty.AwaitEnd()
	bystander.Call(roll, d6).Want(t, "ok")
	health := s.Client("").Do(http.MethodGet, "/health", "").Body
	if health != `{"status":"degraded","parts":["callers"],"callers_line":4}` || healthy() != 0 {
		t.Errorf("/health says %s, and the metric %v", health, healthy())
	}
	check := testbed.Run(t, testbed.Env{"TOKEN": testbed.TokenOf("bob")}, "check", s.URL)
	testbed.Contains(t, check.Stdout, "mistake on line 4")
	list := s.Callers.Run("list")
	testbed.Contains(t, list.Stdout, "bob")
	for _, out := range []testbed.Output{list, testbed.Run(t, s.Env, "serve", "--dry-run")} {
		if out.Code == 0 || !strings.Contains(out.Stderr, mistake) {
			t.Errorf("%+v", out)
		}
	}

	s.Applied(func() { s.Callers.Edit("tols", "tools") })
	s.AwaitHealth("ok")
	if served(s.Bridge) != "ann bob" || healthy() != 1 {
		t.Error("the repair does not show")
	}
}

func TestRevokingAFaultyEntryLeavesNothingForARepairToBringBack(t *testing.T) {
	s := newRig(t)
	ann, bob := entryOf("ann"), entryOf("bob")
	for _, faulty := range []string{
		strings.Replace(ann, "all\n", "[]\n", 1),
		ann + "    disabled: true\n",
		strings.Replace(ann, "credentials", "credential", 1),
		strings.Replace(ann, "    tools: all\n    credentials:\n", "", 1),
		ann + strings.Replace(ann, "ann", "copy", 1),
		strings.Replace(ann, "created", "craeted", 1) + strings.Replace(ann, "ann", "copy", 1),
	} {
		s.Callers.Save(head + faulty + bob)
		s.Callers.Token("revoke", "ann")
		testbed.Contains(t, s.Callers.Text(), bob)
		testbed.Omits(t, s.Callers.Text(), fmt.Sprintf("%x", sha256.Sum256([]byte(testbed.TokenOf("ann")))))
	}
	s.Callers.Save(head + ann + "    disabled: true\n" + bob)
	testbed.Contains(t, s.Callers.Run("revoke", "bob").Stderr, "is revoked", "still has a mistake", "line 8")
}

func TestARemovedAccountIsGoneThoughItsNameIsPartOfAnother(t *testing.T) {
	s := newRig(t)
	issuer := testbed.StartIssuer(t)
	account := func(name string) string {
		return fmt.Sprintf("  %s: {tools: all, credentials: [{oauth_issuer: %q, oauth_subject: %[1]s}]}\n", name, issuer.URL)
	}
	s.Callers.Save(head + entryOf("bob") + account("anna") + account("annabel"))
	s.ServeCallers(issuer.Env(t, "https://bridge.localhost"))
	s.Callers.Save(head + entryOf("bob") + account("annabel") + "  other: {tols: all}\n")
	reloadNow(s)
	status := testbed.NewClient(t, s.AdminURL, "").Do(http.MethodGet, "/status.json", "").Body
	testbed.Contains(t, status, `"annabel"`)
	testbed.Omits(t, status, `"anna"`)
}
