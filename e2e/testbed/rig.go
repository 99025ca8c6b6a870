package testbed

import (
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"aipibridge/internal/standin"
)

// Options shape a Rig. The zero value gives default settings and no tasks.
type Options struct {
	Army   standin.Options
	Broker []func(*server.Options)
	// Env and Args are those of `aipi-bridge serve`. NATS_URL defaults to the rig's broker.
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
	T       testing.TB
	Broker  *Broker
	Army    *standin.Army
	Callers Callers
}

// StartRig starts all three and waits until the bridge is ready.
func StartRig(t testing.TB, options Options) *Rig {
	t.Helper()
	r := &Rig{T: t, Broker: StartBroker(t, options.Broker...)}
	r.Callers = Callers{Path: filepath.Join(t.TempDir(), "callers.yaml"), t: t}
	r.Army = r.Broker.StartArmy(options.Army)
	if options.NoBridge {
		return r
	}
	env := Env{"NATS_URL": r.Broker.URL}
	if options.Unlimited {
		env["RATE_LIMIT"] = "1000000"
		env["WRITE_LIMIT"] = "1000000"
	}
	if len(options.Callers) > 0 {
		r.Callers.Save(CallersFile(options.Callers))
		env["CALLERS_FILE"] = r.Callers.Path
	}
	maps.Copy(env, options.Env)
	r.Bridge = LaunchBridge(t, env, options.Args...)
	if !options.NoWait {
		r.AwaitReady()
	}
	return r
}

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

// CallEveryTool expects each of the seven to succeed.
func CallEveryTool(t testing.TB, call func(tool, arguments string) Result) {
	t.Helper()
	call("gtd_task_create", `{"title":"Buy saffron"}`).Want(t, "ok")
	call("gtd_task_list", `{}`).Want(t, "ok")
	call("gtd_task_search", `{"query":"saffron"}`).Want(t, "ok")
	call("gtd_task_complete", `{"title":"Buy saffron"}`).Want(t, "ok")
	call("bridge_chat", `{"query":"What is saffron?"}`).Want(t, "ok")
	call("internal_docs_query", `{"query":"saffron"}`).Want(t, "ok")
	call("random_roll", `{"notation":"2d6"}`).Want(t, "ok")
}

// Expect calls a tool, and ends the test unless the call has this outcome and these phrases.
func (r *Rig) Expect(tool, arguments, outcome string, phrases ...string) Result {
	r.T.Helper()
	return r.Call(tool, arguments).Want(r.T, outcome, phrases...)
}

// WantTasks ends the test unless Bot Army holds n tasks, and returns them.
func (r *Rig) WantTasks(n int) []standin.Task {
	r.T.Helper()
	tasks := r.Army.Tasks()
	if len(tasks) != n {
		r.T.Fatalf("Bot Army has %d tasks, want %d", len(tasks), n)
	}
	return tasks
}
