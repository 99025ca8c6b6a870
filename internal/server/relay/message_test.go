package relay

import (
	"reflect"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/access"
	"aipibridge/internal/mcp"
	"aipibridge/internal/outcome"
)

func TestAMessageAndItsRefusalArriveWhole(t *testing.T) {
	broker := testbed.StartBroker(t)
	from, to := start(t, broker, secret), start(t, broker, secret)
	sent := Message{SessionID: to.NewSessionID(credential), Caller: "hall", Tools: access.ReadOnly, TextOnly: true, Trace: mcp.Trace{Parent: "p", State: "a=b"}, Body: []byte("{\xff")}
	for _, want := range []*outcome.Refusal{
		nil,
		{Reason: outcome.BadBatch, Message: "One at a time.", Detail: "two", RetryAfter: 2 * time.Second, Response: []byte(`{"id":1}`), HasID: true},
	} {
		arrived := make(chan Message, 1)
		to.Serve(func(m Message) *outcome.Refusal { arrived <- m; return want })
		if got := from.Forward(t.Context(), credential, sent); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
		if got := <-arrived; !reflect.DeepEqual(got, sent) {
			t.Errorf("%+v arrived", got)
		}
	}
}

func TestAPanicLeavesTheMessageUnconfirmedAndTheReplicaServing(t *testing.T) {
	t.Parallel()
	broker := testbed.StartBroker(t)
	from, to := start(t, broker, secret), start(t, broker, secret)
	to.Serve(func(Message) *outcome.Refusal { panic("a fault") })
	from.wantRefused(t, to, "{}", outcome.RelayUnconfirmed)
	to.Serve(func(Message) *outcome.Refusal { return nil })
	if refused := from.Forward(t.Context(), credential, Message{SessionID: to.NewSessionID(credential)}); refused != nil {
		t.Errorf("the next message got %+v", refused)
	}
}
