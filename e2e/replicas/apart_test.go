package replicas

import (
	"net/http"
	"testing"

	"aipibridge/e2e/testbed"
)

func TestARelayedWriteCountsOnTheReplicaThatHoldsTheStream(t *testing.T) {
	p := startPair(t, testbed.Env{"WRITE_LIMIT": "1"})
	p.across(testbed.Token).Call(create, milk).Want(t, "ok")
	p.a.Client(testbed.Token).Call(create, `{"title":"Buy eggs"}`).Want(t, "rate_limited")
	p.b.Client(testbed.Token).Call(create, `{"title":"Buy eggs"}`).Want(t, "ok")
}

func TestAStreamResumesOnlyOnItsOwnReplica(t *testing.T) {
	p := startPair(t, nil)
	first := p.a.Client(testbed.Token).OpenRaw("")
	first.Conn.Close()
	if p.b.Client(testbed.Token).OpenRaw(first.LastID).Endpoint == first.Endpoint {
		t.Error("another replica claims the session")
	}
	if p.a.Client(testbed.Token).OpenRaw(first.LastID).Endpoint != first.Endpoint {
		t.Error("its own replica has forgotten the session")
	}
}

func TestReplicasWithDifferentInboxesRunNothingForEachOther(t *testing.T) {
	p := startPair(t, nil)
	stream := p.a.Client(testbed.Token).Connect()
	odd := launch(t, p.Broker.URL, testbed.Env{"NATS_INBOX_PREFIX": "_ELSEWHERE"})
	wantUnreachable(t, odd.Client(testbed.Token).Do(http.MethodPost, stream.Endpoint, testbed.CallRequest(1, create, milk)))
	p.WantTasks(0)
}
