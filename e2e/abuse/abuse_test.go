//go:build linux && !race

// Package abuse presses on each guard of the built bridge, on loopback, while a
// valid caller goes on calling. Every load is a fixed count, and stops by itself.
// The race detector would not fit under its cap on memory.
package abuse

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"aipibridge/e2e/testbed"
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
)

// Both are good credentials in bad hands. The first has the default limits, and
// the second no rate limit to hide the other guards behind.
var meteredToken, unmeteredToken = testbed.TokenOf("metered"), testbed.TokenOf("unmetered")

// A trial is one bridge under one load.
type trial struct {
	*testbed.Rig
	process procfs.Proc

	ctx    context.Context // ends with the load, and takes its connections along
	served chan struct{}   // offers a value after each round of the valid caller
}

func begin(t *testing.T, settings ...testbed.Env) *trial {
	t.Helper()
	if !*full {
		t.Parallel()
	}
	env := testbed.Env{"MAX_CONNECTIONS": fmt.Sprint(maxConnections())}
	for _, more := range settings {
		maps.Copy(env, more)
	}
	tr := &trial{served: make(chan struct{}), Rig: testbed.StartRig(t, testbed.Options{
		Env: env, Callers: map[string]string{"metered": "tools: all", "unmetered": "tools: all, rate_limit: 1000000"},
	})}
	testbed.Check(t, unix.Prlimit(tr.PID(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: memoryCap, Max: memoryCap}, nil))
	var err error
	tr.process, err = procfs.NewProc(tr.PID())
	testbed.Check(t, err)
	return tr
}

// endure applies the load, and checks what must hold under every load.
func (tr *trial) endure(load func() error) {
	tr.T.Helper()
	client := tr.Client(testbed.Token)
	stream := client.Connect()
	before, began := tr.usage(), time.Now()

	ctx, end := context.WithTimeout(tr.T.Context(), timeCap)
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
				tr.T.Fatalf("the valid caller got %s", result.Text)
			}
			waits = append(waits, time.Since(asked))
		}
		select {
		case tr.served <- struct{}{}:
		default:
		}
		time.Sleep(110 * time.Millisecond)
	}
	testbed.Check(tr.T, <-outcome)
	took := time.Since(began)
	end()

	after := tr.awaitSettled(before)
	lines := tr.checkLog(time.Since(began))
	slices.Sort(waits)
	tr.T.Logf("%.0f s; %d valid calls, median %.1f ms, slowest %.0f ms; %d MiB resident at most; %d lines of refusals; before %+v, after %+v",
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
	page := testbed.NewClient(tr.T, tr.AdminURL, "").Do(http.MethodGet, "/metrics", "").Body
	value := func(name string) int { return int(testbed.Metric(tr.T, page, name)) }
	return usage{value("go_goroutines"), value("process_open_fds"), (value("go_memstats_heap_alloc_bytes") + value("go_memstats_stack_inuse_bytes")) / mib}
}

func (tr *trial) awaitSettled(before usage) (now usage) {
	tr.T.Helper()
	// The bridge keeps 2 MiB of events for each caller.
	most := usage{before.goroutines + 4, before.descriptors + 2, before.heapMiB + 16}
	defer func() {
		if tr.T.Failed() {
			tr.T.Logf("usage is %+v, and may be %+v", now, most)
		}
	}()
	testbed.Eventually(tr.T, "the bridge settles", func() bool {
		now = tr.usage()
		return now.goroutines <= most.goroutines && now.descriptors <= most.descriptors && now.heapMiB <= most.heapMiB
	})
	return now
}

func (tr *trial) peakMiB() uint64 {
	status, err := tr.process.NewStatus()
	testbed.Check(tr.T, err)
	return status.VmHWM / mib
}

// checkLog allows a line for each call, which the caller's rate bounds. Every other
// kind may take 20 lines and then one a second. It returns the number of refusals.
func (tr *trial) checkLog(took time.Duration) int {
	tr.T.Helper()
	type kind struct {
		Message string `json:"msg"`
		Reason  string `json:"reason"`
	}
	counts := map[kind]int{}
	for line := range strings.Lines(tr.Stderr()) {
		if len(line) > 2048 || strings.Contains(line, "token-0123456789") {
			tr.T.Fatalf("a log line is too long or shows a token: %.500s", line)
		}
		var k kind // stays empty for a line that is not JSON
		_ = json.Unmarshal([]byte(line), &k)
		counts[k]++
	}
	for k, lines := range counts {
		if k.Message != "call" && lines > 20+int(took.Seconds())+2 {
			tr.T.Errorf("%d log lines of %+v in %v", lines, k, took)
		}
	}
	return len(tr.Log("refused"))
}

func (tr *trial) wantMetric(least int, name string, labels ...string) {
	tr.T.Helper()
	if got := tr.Metric("aipi_bridge_"+name, labels...); got < float64(least) {
		tr.T.Errorf("%s%v is %v, want at least %d", name, labels, got, least)
	}
}
