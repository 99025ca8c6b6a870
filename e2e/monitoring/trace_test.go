// Package monitoring tests docs/monitoring.md. The tests with a browser or Prometheus
// need the tag `external`, and .ci/operate installs those programs.
package monitoring

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestATraceAndTheCorrelationIDReachBotArmy(t *testing.T) {
	const valid = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	const noTrace = "00-00000000000000000000000000000000-b7ad6b7169203331-01"
	env := testbed.Env{"CLUSTER_SECRET": "a-secret-that-the-replicas-share"}
	rig := testbed.StartRig(t, testbed.Options{Env: env, Broker: []func(*server.Options){testbed.JetStream(t)}})
	heard := make(chan nats.Header, 1)
	rig.Army.Intercept(standin.SubjectCreate, func(request *nats.Msg, reply []byte) {
		heard <- request.Header
		standin.Deliver(request, reply)
	})
	other := testbed.StartBridge(t, rig.Broker, env)

	for _, c := range []struct{ name, header, meta, want string }{
		{"in the header", valid, "", valid},
		{"in _meta", "", valid, valid},
		{"invalid in the header", noTrace, "", ""},
		{"invalid in _meta", "", valid + " and more", ""},
	} {
		client, relayed := rig.Client(testbed.Token), rig.Client(testbed.Token).Connect()
		client.Header.Set("traceparent", c.header)
		relayed.Via = other.Client(testbed.Token)
		relayed.Via.Header.Set("traceparent", c.header)
		for way, rpc := range map[string]func(method, params string) testbed.Message{
			"/mcp": client.RPC, "/sse": client.Connect().RPC, "the relay": relayedRPC(t, relayed),
		} {
			params := fmt.Sprintf(`{"name":"gtd_task_create","arguments":{"title":%q},"_meta":{"traceparent":%q}}`, c.name+way, c.meta)
			rpc("tools/call", params).ToolResult(t).Want(t, "ok")
			header := <-heard
			if got := header.Get("traceparent"); got != c.want {
				t.Errorf("%s, over %s: Bot Army got %q, want %q", c.name, way, got, c.want)
			}
			rig.AwaitLog("call", "correlation_id", header.Get("x-correlation-id"))
		}
	}
}

// relayedRPC posts again when the relay gives up, as it does after a second. A repeated create is sent to Bot Army once.
func relayedRPC(t *testing.T, stream *testbed.Stream) func(method, params string) testbed.Message {
	return func(method, params string) testbed.Message {
		testbed.Eventually(t, "the relay carries the message", func() bool {
			response := stream.Post(testbed.Request(1, method, params))
			if strings.HasPrefix(response.Reason(), "relay_") {
				return false
			}
			response.Want(t, http.StatusAccepted, "")
			return true
		})
		return stream.Next()
	}
}
