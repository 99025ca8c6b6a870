//go:build external

package replicas

import (
	_ "embed"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"aipibridge/e2e/testbed"
	"aipibridge/e2e/writes/faultrun"
	"aipibridge/internal/standin"
)

//go:embed nginx.conf
var nginxSite string

// One process in the foreground, so that killing it leaves no worker behind.
const nginxMain = `daemon off; master_process off; pid nginx.pid; error_log stderr crit;
events { worker_connections 1024; }
http {
access_log off;
client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
%s}`

// fleet is three replicas behind nginx, each on its own node of a NATS cluster.
type fleet struct {
	*testbed.Rig // has only Bot Army
	addr         string
	client       *testbed.Client
	replicas     []*testbed.Bridge
	nats         *testbed.Cluster
}

func startFleet(t *testing.T, env testbed.Env) *fleet {
	f := &fleet{nats: testbed.StartCluster(t)}
	f.Rig = &testbed.Rig{T: t, Army: f.nats.Nodes[0].StartArmy()}
	site := nginxSite
	for i, node := range f.nats.Nodes {
		f.replicas = append(f.replicas, launch(t, node.URL, env))
		site = strings.Replace(site, fmt.Sprint("REPLICA_", i+1), f.replicas[i].Addr, 1)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	f.addr = free.Addr().String()
	free.Close()

	conf := filepath.Join(t.TempDir(), "nginx.conf")
	if err := os.WriteFile(conf, fmt.Appendf(nil, nginxMain, strings.Replace(site, "LISTEN", f.addr, 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	testbed.Start(t, exec.Command("nginx", "-p", filepath.Dir(conf), "-c", conf, "-e", "stderr"))
	f.client = testbed.NewClient(t, "http://"+f.addr, testbed.Token)
	testbed.Eventually(t, "nginx answers", func() bool { return ready(f.client) })
	return f
}

func ready(client *testbed.Client) bool {
	response, err := client.Try(http.MethodGet, "/ready", "")
	return err == nil && response.Status == http.StatusOK
}

func TestTheGoClientWorksThroughNginx(t *testing.T) {
	f := startFleet(t, nil)
	for _, path := range []string{"/sse", "/mcp"} {
		session, err := faultrun.Connect(t.Context(), "http://"+f.addr+path)
		if err != nil {
			t.Fatal(err)
		}
		defer session.Close()
		if list, err := session.ListTools(t.Context(), nil); err != nil || len(list.Tools) != 7 {
			t.Fatalf("%s: %+v, %v", path, list, err)
		}
		for i := range 6 {
			result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: create, Arguments: map[string]string{"title": fmt.Sprint("Task ", i/2)}})
			if err != nil || result.IsError {
				t.Fatalf("%s: %+v, %v", path, result, err)
			}
		}
	}
	f.WantTasks(3)
	for i, replica := range f.replicas {
		if replica.Metric("aipi_bridge_calls_total") == 0 {
			t.Errorf("replica %d served no call", i+1)
		}
	}
}

func TestTheTypeScriptClientsWorkThroughNginx(t *testing.T) {
	f := startFleet(t, nil)
	const calls = 3 // one through each replica
	for _, major := range []string{"1", "2"} {
		for _, transport := range []string{"sse", "mcp"} {
			driver := exec.Command("node", "../protocol/interop/node/driver.js", major)
			driver.Stdin = strings.NewReader(
				fmt.Sprintf(`{"do":"connect","transport":%q,"url":"http://%s/%[1]s","token":%[3]q,"revision":%q}`+"\n", transport, f.addr, testbed.Token, testbed.Revision) +
					strings.Repeat(fmt.Sprintf(`{"do":"call","name":%q,"arguments":%s}`+"\n", create, milk), calls) + `{"do":"close"}`)
			if out := testbed.Start(t, driver).Wait(); out.Code != 0 || strings.Count(out.Stdout, `"task_id"`) != calls {
				t.Fatalf("version %s over %s: %+v", major, transport, out)
			}
		}
	}
	f.WantTasks(1)
}

func TestARollingRestartLosesNoAcceptedCall(t *testing.T) {
	f := startFleet(t, testbed.Env{"RATE_LIMIT": "10000", "WRITE_LIMIT": "1000", "MAX_CALLS": "64"})
	stopTraffic := f.steadyTraffic(t)
	tasks := 0
	nextCreate := func(id int) string {
		tasks++
		return testbed.CallRequest(id, create, fmt.Sprintf(`{"title":"Task %d"}`, tasks))
	}
	for _, leaving := range f.replicas {
		// Calls are in flight from every replica to a stream on every replica, and over /mcp.
		release := f.Army.Hold(standin.SubjectCreate)
		var streams []*testbed.Stream
		var direct sync.WaitGroup
		for _, owner := range f.replicas {
			stream := owner.Client(testbed.Token).Connect()
			streams = append(streams, stream)
			for id, via := range f.replicas {
				stream.Via = via.Client(testbed.Token)
				stream.Send(nextCreate(id))
			}
			request := nextCreate(1)
			direct.Go(func() { wantSuccess(t, owner.Client(testbed.Token), request) })
		}
		f.AwaitHandled(standin.SubjectCreate, tasks)

		leaving.Signal(syscall.SIGTERM)
		testbed.Eventually(t, "the replica drains", func() bool { return !ready(leaving.Client("")) })
		release()
		for _, stream := range streams {
			for range f.replicas {
				stream.Next().ToolResult(t).Want(t, "ok")
			}
		}
		direct.Wait()
		if out := leaving.Wait(); out.Code != 0 {
			t.Fatalf("exit code %d", out.Code)
		}
		leaving.Restart()
		leaving.AwaitReady()
	}
	stopTraffic()
	f.WantTasks(tasks)
}

// steadyTraffic calls through nginx until it is stopped. Every call must succeed.
func (f *fleet) steadyTraffic(t *testing.T) (stop func()) {
	stopped := make(chan struct{})
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for {
				select {
				case <-stopped:
					return
				case <-time.After(2 * time.Millisecond):
					wantSuccess(t, f.client, testbed.CallRequest(1, "random_roll", `{"notation":"d6"}`))
				}
			}
		})
	}
	stop = sync.OnceFunc(func() { close(stopped); callers.Wait() })
	t.Cleanup(stop)
	return stop
}

func wantSuccess(t *testing.T, client *testbed.Client, request string) {
	response, err := client.Try(http.MethodPost, "/mcp", request)
	if err != nil || !strings.Contains(response.Body, `"structuredContent"`) || strings.Contains(response.Body, `"isError":true`) {
		t.Errorf("%s: %d %s %v", request, response.Status, response.Body, err)
	}
}

func TestFaultRun(t *testing.T) {
	f := startFleet(t, faultrun.DefaultTimeout.Env())
	const bucket = "KV_aipi-bridge-ledger"
	killNode := func(node *testbed.Node, random *rand.Rand) {
		node.Kill()
		time.Sleep(time.Duration(random.IntN(1500)) * time.Millisecond)
		node.Restart()
		// Losing a second node before the first has caught up would lose the quorum.
		f.nats.Leader(bucket)
	}
	faultrun.Run(t, faultrun.Target{Timeout: faultrun.DefaultTimeout, Addr: f.addr, Army: f.Army, Faults: []faultrun.Fault{
		{Name: "replica killed", Do: func(random *rand.Rand) {
			replica := f.replicas[random.IntN(len(f.replicas))]
			replica.Kill()
			time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond)
			replica.Restart()
			replica.AwaitReady()
		}},
		{Name: "a NATS node killed", Do: func(random *rand.Rand) { killNode(f.nats.Nodes[random.IntN(len(f.nats.Nodes))], random) }},
		{Name: "the bucket's leader killed", Do: func(random *rand.Rand) { killNode(f.nats.Leader(bucket), random) }},
	}})
}
