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

func TestMain(m *testing.M) { testbed.Main(m) }

var full = flag.Bool("full", false, "use the default MAX_CONNECTIONS and the loads of docs/performance.md")

func sized(short, long int) int {
	if *full {
		return long
	}
	return short
}

// A full load has the machine to itself, so that its figures mean something.
func parallelUnlessFull(t *testing.T) {
	if !*full {
		t.Parallel()
	}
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

// A loadTest is one bridge under one load.
type loadTest struct {
	*testbed.Rig
	process procfs.Proc

	ctx    context.Context // ends with the load, and takes its connections along
	served chan struct{}   // offers a value after each round of the valid caller
}

func startLoadTest(t *testing.T, settings ...testbed.Env) *loadTest {
	t.Helper()
	parallelUnlessFull(t)
	env := testbed.Env{"MAX_CONNECTIONS": fmt.Sprint(maxConnections())}
	for _, more := range settings {
		maps.Copy(env, more)
	}
	lt := &loadTest{served: make(chan struct{}), Rig: testbed.StartRig(t, testbed.Options{
		Env: env, Callers: map[string]string{"metered": "tools: all", "unmetered": "tools: all, rate_limit: 1000000"},
	})}
	testbed.Check(t, unix.Prlimit(lt.PID(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: memoryCap, Max: memoryCap}, nil))
	var err error
	lt.process, err = procfs.NewProc(lt.PID())
	testbed.Check(t, err)
	return lt
}

// underLoad applies the load, and checks what must hold under every load.
func (lt *loadTest) underLoad(load func() error) {
	lt.T.Helper()
	client := lt.Client(testbed.Token)
	stream := client.Connect()
	before, began := lt.usage(), time.Now()

	ctx, end := context.WithTimeout(lt.T.Context(), timeCap)
	defer end()
	lt.ctx = ctx
	outcome := make(chan error, 1)
	go func() { outcome <- load() }()

	// On a stream that was open before, and on a new connection. The pace is within the default rate.
	var waits []time.Duration
	for len(outcome) == 0 {
		for _, call := range []func(string, string) testbed.Result{stream.Call, client.Call} {
			asked := time.Now()
			if result := call("random_roll", `{"notation":"1d6"}`); result.IsError {
				lt.T.Fatalf("the valid caller got %s", result.Text)
			}
			waits = append(waits, time.Since(asked))
		}
		select {
		case lt.served <- struct{}{}:
		default:
		}
		time.Sleep(110 * time.Millisecond)
	}
	testbed.Check(lt.T, <-outcome)
	took := time.Since(began)
	end()

	after := lt.awaitSettled(before)
	lines := lt.checkLog(time.Since(began))
	slices.Sort(waits)
	lt.T.Logf("%.0f s; %d valid calls, median %.1f ms, slowest %.0f ms; %d MiB resident at most; %d lines of refusals; before %+v, after %+v",
		took.Seconds(), len(waits), waits[len(waits)/2].Seconds()*1000, waits[len(waits)-1].Seconds()*1000, lt.peakMiB(), lines, before, after)
}

// awaitServed returns once the valid caller has got through again.
func (lt *loadTest) awaitServed() {
	select {
	case <-lt.served:
	case <-lt.ctx.Done():
	}
}

type usage struct{ goroutines, descriptors, heapMiB int }

func (lt *loadTest) usage() usage {
	page := testbed.NewClient(lt.T, lt.AdminURL, "").Do(http.MethodGet, "/metrics", "").Body
	value := func(name string) int { return int(testbed.Metric(lt.T, page, name)) }
	return usage{value("go_goroutines"), value("process_open_fds"), (value("go_memstats_heap_alloc_bytes") + value("go_memstats_stack_inuse_bytes")) / mib}
}

func (lt *loadTest) awaitSettled(before usage) usage {
	lt.T.Helper()
	// The bridge keeps 2 MiB of events for each caller.
	most := usage{before.goroutines + 4, before.descriptors + 2, before.heapMiB + 16}
	// The heap includes garbage, which Go collects after two minutes at the latest.
	for deadline := time.Now().Add(2*time.Minute + testbed.Patience); ; time.Sleep(50 * time.Millisecond) {
		now := lt.usage()
		if now.goroutines <= most.goroutines && now.descriptors <= most.descriptors && now.heapMiB <= most.heapMiB {
			return now
		}
		if time.Now().After(deadline) {
			lt.T.Fatalf("usage is %+v, and may be %+v", now, most)
		}
	}
}

func (lt *loadTest) peakMiB() uint64 {
	status, err := lt.process.NewStatus()
	testbed.Check(lt.T, err)
	return status.VmHWM / mib
}

// checkLog allows a line for each call, which the caller's rate bounds. Every other
// kind may take 20 lines and then one a second. It returns the number of refusals.
func (lt *loadTest) checkLog(took time.Duration) int {
	lt.T.Helper()
	type kind struct {
		Message string `json:"msg"`
		Reason  string `json:"reason"`
	}
	counts := map[kind]int{}
	for line := range strings.Lines(lt.Stderr()) {
		if len(line) > 2048 || strings.Contains(line, "token-0123456789") {
			lt.T.Fatalf("a log line is too long or shows a token: %.500s", line)
		}
		var k kind // stays empty for a line that is not JSON
		_ = json.Unmarshal([]byte(line), &k)
		counts[k]++
	}
	for k, lines := range counts {
		if k.Message != "call" && lines > 20+int(took.Seconds())+2 {
			lt.T.Errorf("%d log lines of %+v in %v", lines, k, took)
		}
	}
	return len(lt.Log("refused"))
}

func (lt *loadTest) wantMetric(least int, name string, labels ...string) {
	lt.T.Helper()
	if got := lt.Metric("aipi_bridge_"+name, labels...); got < float64(least) {
		lt.T.Errorf("%s%v is %v, want at least %d", name, labels, got, least)
	}
}
