package troubleshooting

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// launch starts a bridge in front of a broker and a Bot Army that the test has set up
// itself. It does not wait for the bridge to be ready.
func launch(t *testing.T, broker *testbed.Broker, army *standin.Army, env testbed.Env) *testbed.Rig {
	t.Helper()
	all := testbed.Env{"NATS_URL": broker.URL, "RATE_LIMIT": "100000", "WRITE_LIMIT": "100000"}
	maps.Copy(all, env)
	return &testbed.Rig{T: t, Broker: broker, Army: army, Bridge: testbed.LaunchBridge(t, all)}
}

// shortTimeout is for a test that waits one call out. Its other calls must still end in time on a machine that stalls.
const shortTimeout = "5s"

const oneDie = `{"notation":"1d6"}`

func rollRequest(id int) string  { return testbed.CallRequest(id, "random_roll", oneDie) }
func titled(title string) string { return fmt.Sprintf(`{"title":%q}`, title) }

func createRequest(id int, title string) string {
	return testbed.CallRequest(id, "gtd_task_create", titled(title))
}

func roll(r *testbed.Rig) testbed.Result { return r.Call("random_roll", oneDie) }
func create(r *testbed.Rig, title string) testbed.Result {
	return r.Call("gtd_task_create", titled(title))
}

func connect(r *testbed.Rig) *testbed.Stream { return r.Client(testbed.Token).Connect() }

// blind keeps the bridge from settling a write by looking, so that only its reply can.
func blind(r *testbed.Rig) {
	r.Army.Intercept(standin.SubjectSearch, standin.Drop)
	r.Army.Intercept(standin.SubjectList, standin.Drop)
}

func wantStatus(r *testbed.Rig, path string, code int, status string) {
	r.T.Helper()
	if got := r.Client("").Do(http.MethodGet, path, ""); got.Status != code || !strings.Contains(got.Body, `"status":"`+status+`"`) {
		r.T.Fatalf("GET %s: %d %s, want %d %s", path, got.Status, got.Body, code, status)
	}
}

func awaitNATSErrors(r *testbed.Rig, least float64, kind string) {
	r.T.Helper()
	r.AwaitMetric(least, "aipi_bridge_nats_errors_total", "kind", kind)
}

// awaitOutage checks all that holds while the bridge has no usable link.
func awaitOutage(r *testbed.Rig) {
	r.T.Helper()
	testbed.Eventually(r.T, "/ready and the metric show the outage", func() bool {
		return r.Client("").Do(http.MethodGet, "/ready", "").Status != http.StatusOK && r.Metric("aipi_bridge_nats_connected") == 0
	})
	wantStatus(r, "/ready", http.StatusServiceUnavailable, "degraded")
	wantStatus(r, "/health", http.StatusOK, "degraded")
	roll(r).Want(r.T, "unavailable", "not connected")
	create(r, "refused in the outage").Want(r.T, "unavailable", "not connected")
}

// awaitRecovery checks that the bridge heals, and that Bot Army holds only the tasks
// with these titles. A request that was kept back would have arrived before the new one.
func awaitRecovery(r *testbed.Rig, titles ...string) {
	r.T.Helper()
	r.AwaitReady()
	r.AwaitMetric(1, "aipi_bridge_nats_connected")
	wantStatus(r, "/health", http.StatusOK, "ok")
	const last = "made after recovery"
	create(r, last).Want(r.T, "ok")
	var stored []string
	for _, task := range r.Army.Tasks() {
		stored = append(stored, task.Title)
	}
	if titles = append(titles, last); !slices.Equal(stored, titles) {
		r.T.Fatalf("Bot Army holds %q, want %q", stored, titles)
	}
}
