// Package faults breaks what the built bridge stands on, and checks that it tells
// the truth about it and recovers without a restart.
package faults

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

var long = flag.Bool("long", false, "also sit out a two-minute outage and the minute of retention")

// A rig is a bridge with Bot Army behind it.
type rig struct {
	*testbed.Bridge
	t      *testing.T
	broker *testbed.Broker
	army   *standin.Army
	client *testbed.Client
}

// newRig does not wait for the bridge to be ready. Its rate limit is out of the way.
func newRig(t *testing.T, broker *testbed.Broker, army *standin.Army, env testbed.Env) *rig {
	t.Helper()
	if env["NATS_URL"] == "" {
		env["NATS_URL"] = broker.URL
	}
	env["RATE_LIMIT"] = "100000"
	bridge := testbed.LaunchBridge(t, env)
	return &rig{Bridge: bridge, t: t, broker: broker, army: army, client: bridge.Client(testbed.Token)}
}

func start(t *testing.T, env testbed.Env) *rig {
	t.Helper()
	broker := testbed.StartBroker(t)
	r := newRig(t, broker, broker.StartArmy(standin.Options{}), env)
	r.AwaitReady()
	return r
}

const oneDie = `{"notation":"1d6"}`

func rollRequest(id int) string  { return testbed.CallRequest(id, "random_roll", oneDie) }
func titled(title string) string { return fmt.Sprintf(`{"title":%q}`, title) }

func (r *rig) roll() testbed.Result { return r.client.Call("random_roll", oneDie) }
func (r *rig) create(title string) testbed.Result {
	return r.client.Call("gtd_task_create", titled(title))
}

func (r *rig) want(result testbed.Result, outcome, words string) {
	r.t.Helper()
	if result.Outcome() != outcome || !strings.Contains(result.Text, words) {
		r.t.Fatalf("got %q, want %s with %q", result.Text, outcome, words)
	}
}

func (r *rig) wantStatus(path string, code int, status string) {
	r.t.Helper()
	if got := r.client.Do(http.MethodGet, path, ""); got.Status != code || got.Body != `{"status":"`+status+`"}` {
		r.t.Fatalf("GET %s: %d %s, want %d %s", path, got.Status, got.Body, code, status)
	}
}

func (r *rig) awaitMetric(least float64, name string, labels ...string) {
	r.t.Helper()
	testbed.Eventually(r.t, fmt.Sprint(name, labels, " reaches ", least), func() bool {
		return r.Metric("aipi_bridge_"+name, labels...) >= least
	})
}

func (r *rig) awaitHandled(subject string, count int) {
	r.t.Helper()
	testbed.Eventually(r.t, "Bot Army has the request", func() bool { return r.army.Handled(subject) >= count })
}

// hold keeps back the replies on a subject until release is called.
func (r *rig) hold(subject string) (release func()) {
	released := make(chan struct{})
	r.army.Intercept(subject, standin.Hold(released))
	return func() { close(released) }
}

// awaitOutage checks all that holds while the bridge has no usable link.
func (r *rig) awaitOutage() {
	r.t.Helper()
	testbed.Eventually(r.t, "/ready and the metric show the outage", func() bool {
		return r.client.Do(http.MethodGet, "/ready", "").Status != http.StatusOK && r.Metric("aipi_bridge_nats_connected") == 0
	})
	r.wantStatus("/ready", http.StatusServiceUnavailable, "degraded")
	r.wantStatus("/health", http.StatusOK, "degraded")
	r.want(r.roll(), "unavailable", "not connected")
	r.want(r.create("refused in the outage"), "unavailable", "not connected")
}

// awaitRecovery checks that the bridge heals, and that Bot Army holds only the tasks
// with these titles. A request that was kept back would have arrived before the new one.
func (r *rig) awaitRecovery(titles ...string) {
	r.t.Helper()
	r.AwaitReady()
	r.awaitMetric(1, "nats_connected")
	r.wantStatus("/health", http.StatusOK, "ok")
	const last = "made after recovery"
	r.want(r.create(last), "ok", "")
	var stored []string
	for _, task := range r.army.Tasks() {
		stored = append(stored, task.Title)
	}
	if titles = append(titles, last); !slices.Equal(stored, titles) {
		r.t.Fatalf("Bot Army holds %q, want %q", stored, titles)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func tempFile(t *testing.T, text []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, text, 0o600))
	return path
}
