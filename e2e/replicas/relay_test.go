package replicas

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func wantNoSuchTool(t *testing.T, stream *testbed.Stream, tool, arguments string) {
	t.Helper()
	if answer := stream.RPC("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments)); answer.Error == nil || answer.Error.Code != -32602 {
		t.Errorf("%s got %s", tool, answer.Raw)
	}
}

func TestAReadOnlyCallerCannotWriteThroughTheRelay(t *testing.T) {
	p := startPair(t, withCaller(t, "tools: read-only"))
	stream := p.across(testbed.TokenOf("hall"))
	stream.Call("gtd_task_list", `{}`).Want(t, "ok")
	wantNoSuchTool(t, stream, create, milk)
	wantNoSuchTool(t, stream, "bridge_chat", `{"query":"Add a task"}`)
	if list := stream.RPC("tools/list", `{}`).Raw; strings.Contains(list, `"name":"`+create) {
		t.Errorf("the list is %s", list)
	}
	if sent := p.Army.Handled(standin.SubjectCreate) + p.Army.Handled(standin.SubjectChat); sent != 0 {
		t.Errorf("%d requests reached Bot Army", sent)
	}
}

func TestARelayedCallHasTheGrantOfItsOwnRequest(t *testing.T) {
	p := startPair(t, withCaller(t, "tools: all"))
	p.b = launch(t, p.Broker.URL, withCaller(t, "tools: read-only, text_only: true"))
	stream := p.across(testbed.TokenOf("hall"))
	wantNoSuchTool(t, stream, create, milk)
	p.WantTasks(0)
	if answer := stream.RPC("tools/call", `{"name":"gtd_task_list"}`).Raw; strings.Contains(answer, "structuredContent") {
		t.Errorf("a caller with text_only got %s", answer)
	}
}

func TestACredentialThatNamesAnotherCallerElsewhereRunsNothing(t *testing.T) {
	p := startPair(t, withCaller(t, "tools: all"))
	renamed := strings.Replace(testbed.CallersFile(map[string]string{"hall": "tools: all"}), "hall:", "porch:", 1)
	odd := launch(t, p.Broker.URL, testbed.Env{"CALLERS_FILE": testbed.TempFile(t, renamed)})
	stream := p.across(testbed.TokenOf("hall"))
	wantNoSession(t, odd.Client(testbed.TokenOf("hall")).Do(http.MethodPost, stream.Endpoint, testbed.CallRequest(1, create, milk)))
	p.WantTasks(0)
}

func TestAPausedReplicaKeepsItsSessions(t *testing.T) {
	p := startPair(t, nil)
	stream := p.across(testbed.Token)
	p.a.Pause()
	defer p.a.Signal(syscall.SIGCONT)
	wantUnreachable(t, stream.Post(testbed.CallRequest(1, create, `{"title":"Refused"}`)))
	p.a.Signal(syscall.SIGCONT)
	stream.Call(create, milk).Want(t, "ok")
	p.WantTasks(1)
}

func TestAReplicaThatIsCutOffEndsNoSession(t *testing.T) {
	p := startPair(t, nil)
	link := testbed.StartProxy(t, strings.TrimPrefix(p.Broker.URL, "nats://"))
	p.b = launch(t, "nats://"+link.Addr, nil)
	stream := p.across(testbed.Token)
	for _, fail := range []func(){link.Freeze, link.Cut} {
		fail()
		wantUnreachable(t, stream.Post(testbed.CallRequest(1, create, milk)))
	}
	p.WantTasks(0)
}

func TestAResumingRequestThatWithholdsItsBodyHoldsUpNobody(t *testing.T) {
	p := startPair(t, withCaller(t, "tools: all"))
	other, first := p.across(testbed.TokenOf("hall")), p.a.Client(testbed.Token).OpenRaw("")
	conn := testbed.Must(net.Dial("tcp", p.a.Addr))
	defer conn.Close()
	fmt.Fprintf(conn, "GET /sse HTTP/1.1\r\nHost: bridge\r\nAuthorization: Bearer %s\r\nLast-Event-ID: %s\r\nContent-Length: 10\r\n\r\n", testbed.Token, first.LastID)
	p.a.AwaitMetric(1, "aipi_bridge_sessions_closed_total", "reason", "resumed")

	if got := p.b.Client(testbed.Token).Do(http.MethodPost, first.Endpoint, testbed.Request(1, "ping", `{}`)); got.Status != http.StatusAccepted {
		t.Errorf("a message for the resumed stream got %d %s", got.Status, got.Body)
	}
	other.Call("random_roll", `{"notation":"d6"}`).Want(t, "ok")
}
