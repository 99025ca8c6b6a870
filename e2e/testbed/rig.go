package testbed

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"aipibridge/internal/standin"
)

// Options shape a Rig. The zero value gives default settings and no tasks.
type Options struct {
	Army   standin.Options
	Broker []func(*server.Options)
	// Env and Args are those of `bridge serve`. NATS_URL defaults to the rig's broker.
	Env  Env
	Args []string
	// Callers maps each named caller to its entry in the callers file, such as
	// "tools: read-only, rate_limit: 5". Its credential is TokenOf(name).
	Callers map[string]string
	// Unlimited lifts the rate and write limits, unless Env sets them.
	Unlimited bool
	// NoBridge leaves the bridge out, for a test that starts its own.
	NoBridge bool
	// NoWait returns once the bridge listens, for one that may never be ready.
	NoWait bool
}

// A Rig is the built bridge, with a broker and a stand-in Bot Army behind it.
type Rig struct {
	*Bridge
	T      testing.TB
	Broker *Broker
	Army   *standin.Army
}

// StartRig starts all three and waits until the bridge is ready.
func StartRig(t testing.TB, options Options) *Rig {
	t.Helper()
	r := &Rig{T: t, Broker: StartBroker(t, options.Broker...)}
	r.Army = r.Broker.StartArmy(options.Army)
	if options.NoBridge {
		return r
	}
	env := Env{"NATS_URL": r.Broker.URL}
	if options.Unlimited {
		env["RATE_LIMIT"], env["WRITE_LIMIT"] = "1000000", "1000000"
	}
	if len(options.Callers) > 0 {
		env["CALLERS_FILE"] = TempFile(t, CallersFile(options.Callers))
	}
	maps.Copy(env, options.Env)
	r.Bridge = LaunchBridge(t, env, options.Args...)
	if !options.NoWait {
		r.AwaitReady()
	}
	return r
}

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

// As returns a client with the credential of a caller in Options.Callers.
func (r *Rig) As(caller string) *Client { return r.Client(TokenOf(caller)) }

// Call calls a tool over /mcp with Token. The arguments are JSON text.
func (r *Rig) Call(tool, arguments string) Result {
	r.T.Helper()
	return r.Client(Token).Call(tool, arguments)
}

// AwaitHandled waits until Bot Army has done the work of at least n requests on a subject.
func (r *Rig) AwaitHandled(subject string, n int) {
	r.T.Helper()
	Eventually(r.T, fmt.Sprintf("Bot Army has handled %d on %s", n, subject), func() bool { return r.Army.Handled(subject) >= n })
}

// AwaitMetric waits until Metric is at least this much.
func (b *Bridge) AwaitMetric(least float64, name string, labels ...string) {
	b.t.Helper()
	Eventually(b.t, fmt.Sprint(name, labels, " reaches ", least), func() bool { return b.Metric(name, labels...) >= least })
}

// Want fails the test unless the call ended in this outcome, with these phrases in its text.
func (r Result) Want(t testing.TB, outcome string, phrases ...string) Result {
	t.Helper()
	if r.Outcome() != outcome {
		t.Fatalf("got %q, want %s", r.Text, outcome)
	}
	for _, phrase := range phrases {
		if !strings.Contains(r.Text, phrase) {
			t.Fatalf("got %q, want it to hold %q", r.Text, phrase)
		}
	}
	return r
}
