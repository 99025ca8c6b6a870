//go:build linux && !race

// Package abuse presses on each guard of the built bridge, on loopback, while a
// valid caller goes on calling. Every load is a fixed count, and stops by itself.
// The race detector would not fit under its cap on memory.
package abuse

import (
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

var full = flag.Bool("full", false, "use the default MAX_CONNECTIONS and the loads of docs/security.md")

func sized(short, long int) int {
	if *full {
		return long
	}
	return short
}

func maxConnections() int { return sized(256, 4096) }

const (
	mib       = 1 << 20
	memoryCap = 1024 * mib
	timeCap   = 2 * time.Minute

	// Both are good credentials in bad hands. The first has the default limits, and
	// the second no rate limit to hide the other guards behind.
	meteredToken   = "metered-token-0123456789abcdef"
	unmeteredToken = "unmetered-token-0123456789abcdef"
)

// A trial is one bridge under one load.
type trial struct {
	*testbed.Bridge
	t       *testing.T
	army    *standin.Army
	process procfs.Proc

	ctx    context.Context // ends with the load, and takes its connections along
	served chan struct{}   // offers a value after each round of the valid caller
}

func begin(t *testing.T) *trial {
	t.Helper()
	if !*full {
		t.Parallel()
	}
	callers := filepath.Join(t.TempDir(), "callers.yaml")
	check(t, os.WriteFile(callers, fmt.Appendf(nil, `version: 1
callers:
  metered: {tools: all, credentials: [{token_sha256: "%x"}]}
  unmetered: {tools: all, rate_limit: 1000000, credentials: [{token_sha256: "%x"}]}
`, sha256.Sum256([]byte(meteredToken)), sha256.Sum256([]byte(unmeteredToken))), 0o600))
	broker := testbed.StartBroker(t)
	tr := &trial{t: t, army: broker.StartArmy(standin.Options{}), served: make(chan struct{})}
	tr.Bridge = testbed.StartBridge(t, broker, testbed.Env{"CALLERS_FILE": callers, "MAX_CONNECTIONS": fmt.Sprint(maxConnections())})
	check(t, unix.Prlimit(tr.PID(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: memoryCap, Max: memoryCap}, nil))
	var err error
	tr.process, err = procfs.NewProc(tr.PID())
	check(t, err)
	return tr
}

// endure applies the load, and checks what must hold under every load.
func (tr *trial) endure(load func() error) {
	tr.t.Helper()
	client := tr.Client(testbed.Token)
	stream := client.Connect()
	before, began := tr.usage(), time.Now()

	ctx, end := context.WithTimeout(tr.t.Context(), timeCap)
	defer end()
	tr.ctx = ctx
	outcome := make(chan error, 1)
	go func() { outcome <- load() }()

	// On a stream that was open before, and on a new connection. The pace is within the default rate.
	var waits []time.Duration
	for len(outcome) == 0 {
		for _, call := range []func(string, string) testbed.Result{stream.Call, client.Call} {
			asked := time.Now()
			if result := call("random_roll", `{"notation":"1d6"}`); result.IsError {
				tr.t.Fatalf("the valid caller got %s", result.Text)
			}
			waits = append(waits, time.Since(asked))
		}
		select {
		case tr.served <- struct{}{}:
		default:
		}
		time.Sleep(110 * time.Millisecond)
	}
	check(tr.t, <-outcome)
	took := time.Since(began)
	end()

	after := tr.awaitSettled(before)
	lines := tr.checkLog(time.Since(began))
	slices.Sort(waits)
	tr.t.Logf("%.0f s; %d valid calls, median %.1f ms, slowest %.0f ms; %d MiB resident at most; %d lines of refusals; before %+v, after %+v",
		took.Seconds(), len(waits), waits[len(waits)/2].Seconds()*1000, waits[len(waits)-1].Seconds()*1000, tr.peakMiB(), lines, before, after)
}

// awaitServed returns once the valid caller has got through again.
func (tr *trial) awaitServed() {
	select {
	case <-tr.served:
	case <-tr.ctx.Done():
	}
}

type usage struct{ goroutines, descriptors, heapMiB int }

func (tr *trial) usage() usage {
	page := testbed.NewClient(tr.t, tr.AdminURL, "").Do(http.MethodGet, "/metrics", "").Body
	value := func(name string) int { return int(testbed.Metric(tr.t, page, name)) }
	return usage{value("go_goroutines"), value("process_open_fds"), (value("go_memstats_heap_alloc_bytes") + value("go_memstats_stack_inuse_bytes")) / mib}
}

func (tr *trial) awaitSettled(before usage) (now usage) {
	tr.t.Helper()
	// The bridge keeps 2 MiB of events for each caller.
	most := usage{before.goroutines + 4, before.descriptors + 2, before.heapMiB + 16}
	defer func() {
		if tr.t.Failed() {
			tr.t.Logf("usage is %+v, and may be %+v", now, most)
		}
	}()
	testbed.Eventually(tr.t, "the bridge settles", func() bool {
		now = tr.usage()
		return now.goroutines <= most.goroutines && now.descriptors <= most.descriptors && now.heapMiB <= most.heapMiB
	})
	return now
}

func (tr *trial) peakMiB() uint64 {
	status, err := tr.process.NewStatus()
	check(tr.t, err)
	return status.VmHWM / mib
}

// checkLog allows a line for each call, which the caller's rate bounds. Every other
// kind may take 20 lines and then one a second. It returns the number of refusals.
func (tr *trial) checkLog(took time.Duration) int {
	tr.t.Helper()
	type kind struct {
		Message string `json:"msg"`
		Reason  string `json:"reason"`
	}
	counts := map[kind]int{}
	for line := range strings.Lines(tr.Stderr()) {
		if len(line) > 2048 || strings.Contains(line, "token-0123456789") {
			tr.t.Fatalf("a log line is too long or shows a token: %.500s", line)
		}
		var k kind // stays empty for a line that is not JSON
		_ = json.Unmarshal([]byte(line), &k)
		counts[k]++
	}
	for k, lines := range counts {
		if k.Message != "call" && lines > 20+int(took.Seconds())+2 {
			tr.t.Errorf("%d log lines of %+v in %v", lines, k, took)
		}
	}
	return len(tr.Log("refused"))
}

func (tr *trial) wantMetric(least int, name string, labels ...string) {
	tr.t.Helper()
	if got := tr.Metric("aipi_bridge_"+name, labels...); got < float64(least) {
		tr.t.Errorf("%s%v is %v, want at least %d", name, labels, got, least)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
