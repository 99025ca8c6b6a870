//go:build linux && !race

package abuse

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func wantHealthy(t *testing.T, client *testbed.Client) {
	t.Helper()
	if got := client.Do(http.MethodGet, "/health", ""); got.Body != `{"status":"ok"}` {
		t.Errorf("/health: %d %s", got.Status, got.Body)
	}
}

func TestConnectionsStayWithinTheDescriptorLimit(t *testing.T) {
	t.Parallel()
	const descriptors = 256
	rig := testbed.StartRig(t, testbed.Options{})
	rig.Ulimit = fmt.Sprint("-n ", descriptors)
	rig.RestartReady()

	for range descriptors + 50 {
		stranger := testbed.Must(net.Dial("tcp", rig.Addr))
		defer stranger.Close()
	}
	client := rig.Client(testbed.Token)
	client.Call("gtd_task_create", `{"title":"Oil the gate"}`).Want(t, "ok")
	wantHealthy(t, client)
	if log := rig.Stop().Stderr; strings.Contains(log, "too many open files") {
		t.Error("the descriptors ran out")
	}
	rig.AwaitLog("connection limit lowered", "limit", "128")
}

func TestCallsAndProbesFindRoomWhenCallersHoldEveryStream(t *testing.T) {
	t.Parallel()
	const connections = 64
	greedy := map[string]string{"first": "tools: all", "second": "tools: all"}
	rig := testbed.StartRig(t, testbed.Options{Callers: greedy, Unlimited: true, Env: testbed.Env{"MAX_CONNECTIONS": fmt.Sprint(connections)}})
	client := rig.Client(testbed.Token)
	before := client.Connect()
	for range connections {
		for name := range greedy {
			rig.As(name).OpenRaw("")
		}
	}
	wantHealthy(t, client)
	for _, call := range []func(string, string) testbed.Result{client.Call, before.Call, client.Connect().Call, rig.As("first").Call} {
		call("random_roll", `{"notation":"d6"}`).Want(t, "ok")
	}
}

func TestManyCallersThatListShareOneBoundOnMemory(t *testing.T) {
	parallelUnlessFull(t)
	callers, lists := map[string]string{}, 29 // within each caller's burst
	for i := range sized(50, 1000) {
		callers[fmt.Sprint("caller", i)] = "tools: all"
	}
	tasks := slices.Repeat([]standin.Task{{Title: strings.Repeat("Water the plants ", 10)}}, 50)
	lt := &loadTest{ctx: t.Context(), Rig: testbed.StartRig(t, testbed.Options{Callers: callers, Army: standin.Options{Tasks: tasks}})}
	lt.process = testbed.Must(procfs.NewProc(lt.PID()))
	var listing errgroup.Group
	for name := range callers {
		stream, poster := testbed.Must(lt.dial()), testbed.Must(lt.dial())
		endpoint := testbed.Must(stream.openStream(testbed.TokenOf(name)))
		go io.Copy(io.Discard, stream) //nolint:errcheck // it ends with the test
		listing.Go(func() error {
			// The catalogue is as large as a page of tasks, and Bot Army's pace does not hold it back.
			both := "[" + testbed.CallRequest(1, "gtd_task_list", "{}") + "," + testbed.Request(2, "tools/list", "{}") + "]"
			for range lists {
				if _, err := poster.ask(post(endpoint, testbed.TokenOf(name), both)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	testbed.Check(t, listing.Wait())
	testbed.Eventually(t, "a quiet caller is served", func() bool { return !lt.Call("gtd_task_list", "{}").IsError })
	t.Logf("%d MiB resident at most; %v calls, of which %v timed out", lt.peakMiB(),
		lt.Metric("aipi_bridge_tool_calls_total"), lt.Metric("aipi_bridge_tool_calls_total", "outcome", "timeout"))
	if lt.peakMiB() > uint64(sized(128, 400)) {
		t.Error("that is too much")
	}
}

func TestOneCallerHoldsOnlySoManyHalfSentRequests(t *testing.T) {
	const peers, bound = 400, 16 + 256
	lt := startLoadTest(t, testbed.Env{"MAX_CONNECTIONS": "1024"})
	var refused atomic.Int32
	lt.underLoad(func() error {
		return lt.withPeers(peers, func(_ int, p *peer) error {
			// The body is asked for only once there is room for it.
			response, err := p.ask(head("POST", "/mcp", unmeteredToken) + "Expect: 100-continue\r\nContent-Length: 65536\r\n\r\n")
			if response.Status == http.StatusServiceUnavailable && response.Reason() == "overloaded" && response.Header.Get("Retry-After") != "" {
				refused.Add(1)
			}
			return err
		})
	})
	if held := peers - refused.Load(); held != bound {
		t.Errorf("%d requests were in flight", held)
	}
}
