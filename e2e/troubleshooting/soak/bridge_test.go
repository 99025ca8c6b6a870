//go:build linux

package soak

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"aipibridge/e2e/testbed"
)

const descriptorLimit = 256

// A bridge is one life of `aipi-bridge serve`.
type bridge struct {
	*testbed.Process
	listeners
}

// startBrokers starts two that form a cluster, so that the bridge has one to move to.
func startBrokers(t *testing.T) (brokers [2]*testbed.Broker) {
	ports := [2]int{server.RANDOM_PORT, server.RANDOM_PORT}
	for i := range brokers {
		brokers[i] = testbed.StartBroker(t, func(o *server.Options) {
			o.LameDuckGracePeriod, o.LameDuckDuration = 300*time.Millisecond, 400*time.Millisecond
			o.Cluster = server.ClusterOpts{Name: "soak", Host: "127.0.0.1", Port: ports[i]}
			if other := ports[1-i]; other > 0 {
				o.Routes = []*url.URL{{Scheme: "nats", Host: fmt.Sprint("127.0.0.1:", other)}}
			}
		})
		ports[i] = brokers[i].Server.ClusterAddr().Port
	}
	return brokers
}

// startBridge runs it under a low descriptor limit, with its log in the pipe.
func (s *soak) startBridge() {
	env := s.issuer.Env(s.t, publicURL)
	maps.Copy(env, testbed.Env{
		"NATS_URL": s.brokers[0].URL + "," + s.brokers[1].URL, "PORT": "0", "ADMIN_ADDR": "127.0.0.1:0",
		"TOKEN": testbed.Token, "CALLERS_FILE": s.callersFile, "STATE_DIR": s.stateDir,
		"RATE_LIMIT": "1000", "WRITE_LIMIT": "10000", "HEARTBEAT": "1s",
	})
	cmd := testbed.Command(s.t, "bridge", env, "serve")
	testbed.Ulimit(cmd, fmt.Sprint("-n ", descriptorLimit))
	cmd.Stderr = s.log.writer
	process := testbed.Start(s.t, cmd)
	testbed.Eventually(s.t, "the bridge listens", func() bool { return len(s.log.listening) > 0 || process.Exited() })
	if process.Exited() {
		s.t.Fatal("the bridge does not start")
	}
	s.lostChats.Store(0)
	s.bridge.Store(&bridge{process, <-s.log.listening})
}

// try makes one request, and gives an empty response if none comes.
func (s *soak) try(token, method, path, body string) testbed.Response {
	b := s.bridge.Load()
	if b.Exited() {
		s.t.Fatalf("the bridge has ended by itself, with %d", b.Wait().Code)
	}
	response, _ := testbed.NewClient(s.t, "http://"+b.Public, token).Try(method, path, body)
	return response
}

// awaitWrite waits until a create succeeds.
func (s *soak) awaitWrite() {
	var last testbed.Response
	defer func() {
		if s.t.Failed() {
			s.t.Logf("the last create got %d %s", last.Status, last.Body)
		}
	}()
	testbed.Eventually(s.t, "a create succeeds", func() bool {
		title := fmt.Sprint("Probe ", s.count("probes"))
		last = s.try(testbed.Token, http.MethodPost, "/mcp", testbed.CallRequest(1, "gtd_task_create", fmt.Sprintf(`{"title":%q}`, title)))
		if last.Status == http.StatusOK {
			if result := testbed.ParseMessage(s.t, last.Body).ToolResult(s.t); !result.IsError {
				s.army.SetStatus(result.Data.TaskID, "completed") // the open list stays short
				return true
			}
		}
		time.Sleep(100 * time.Millisecond)
		return false
	})
}

// awaitServing waits until the bridge writes, and says that it is well.
func (s *soak) awaitServing() {
	s.awaitWrite()
	testbed.Eventually(s.t, "/health says ok", func() bool {
		return strings.Contains(s.try("", http.MethodGet, "/health", "").Body, `"status":"ok"`)
	})
}
