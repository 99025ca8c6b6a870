package relay

import (
	"bytes"
	"log/slog"
	"reflect"
	"strings"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/access"
	"aipibridge/internal/outcome"
	"aipibridge/internal/telemetry"
	"aipibridge/internal/trace"
)

func TestAMessageAndItsRefusalArriveWhole(t *testing.T) {
	broker := testbed.StartBroker(t)
	from, to := start(t, broker, secret), start(t, broker, secret)
	sent := Message{SessionID: "s", Caller: "hall", Tools: access.ReadOnly, TextOnly: true, Trace: trace.Context{Parent: "p", State: "a=b"}, Body: []byte("{\xff")}
	for _, want := range []*outcome.Refusal{
		nil,
		{Reason: outcome.BadBatch, Message: "One at a time.", Detail: "two", RetryAfter: 2 * time.Second, Response: []byte(`{"id":1}`), HasID: true},
	} {
		arrived := make(chan Message, 1)
		to.Serve(telemetry.Discard(), func(m Message) *outcome.Refusal { arrived <- m; return want })
		if got := from.Forward(t.Context(), to.name, sent); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
		if got := <-arrived; !reflect.DeepEqual(got, sent) {
			t.Errorf("%+v arrived", got)
		}
	}
}

func TestAPanicIsLoggedAndLeavesTheMessageUnconfirmed(t *testing.T) {
	var log bytes.Buffer
	to := unstarted(t, "", secret)
	to.Serve(telemetry.New(slog.New(slog.NewTextHandler(&log, nil)), telemetry.Build{}, nil), func(Message) *outcome.Refusal { panic("a fault") })
	if answer := string((*to.receive.Load())(encode(Message{}))); !strings.Contains(answer, `"Reason":"relay_unconfirmed"`) {
		t.Errorf("the answer is %s", answer)
	}
	if !strings.Contains(log.String(), `level=ERROR msg="relay panicked"`) || !strings.Contains(log.String(), "message_test.go") {
		t.Errorf("the log has no error with its stack: %s", &log)
	}
}
