package botarmy

import (
	"context"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/natsclient"
	"aipibridge/internal/outcome"
	"aipibridge/internal/standin"
	"aipibridge/internal/telemetry"
)

func TestAQuestionIsGivenUpOnlyOnceALaterOneIsAnswered(t *testing.T) {
	rig := testbed.StartRig(t, testbed.Options{NoBridge: true})
	broker := natsclient.New(natsclient.Options{URL: rig.Broker.URL, InboxPrefix: "_INBOX"}, telemetry.Discard())
	broker.Start()
	t.Cleanup(broker.Close)
	testbed.Eventually(t, "the client is on the broker", broker.Connected)
	client := New(broker, telemetry.Discard())
	const patience = 10 * time.Millisecond
	ask := func(ctx context.Context) *outcome.Failure {
		_, _, failed := (&Requester{Client: client, Caller: "voice", MaxCalls: 2}).Chat(ctx, "what is next", patience)
		return failed
	}

	rig.Army.Intercept(standin.SubjectChat, standin.Drop)
	ended := make(chan *outcome.Failure, 1)
	go func() { ended <- ask(t.Context()) }()
	rig.AwaitHandled(standin.SubjectChat, 1)
	if time.Sleep(10 * patience); len(ended) > 0 {
		t.Fatal("it was given up while it may only have been slow")
	}

	rig.Army.Intercept(standin.SubjectChat, nil)
	if failed := ask(t.Context()); failed != nil {
		t.Fatal(failed)
	}
	testbed.Eventually(t, "the first question is given up", func() bool { return len(ended) > 0 })
	if failed := <-ended; failed.Outcome != outcome.Timeout || failed.Certain {
		t.Fatalf("%+v", failed)
	}
}
