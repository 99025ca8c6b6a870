package replicas

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// A watcher is another program on the broker, which reads every subject.
type watcher struct {
	t        *testing.T
	conn     *nats.Conn
	messages chan *nats.Msg
}

func watch(t *testing.T, broker *testbed.Broker) watcher {
	w := watcher{t, broker.Connect(nats.NoEcho()), make(chan *nats.Msg, 4096)}
	_, err := w.conn.ChanSubscribe(">", w.messages)
	testbed.Check(w.t, err)
	testbed.Check(w.t, w.conn.Flush())
	return w
}

// seen returns what has passed, apart from Bot Army's requests and replies, which
// are plain text by Bot Army's design.
func (w watcher) seen() (betweenReplicas, withArmy []*nats.Msg) {
	testbed.Check(w.t, w.conn.Flush())
	armyInboxes := map[string]bool{}
	for len(w.messages) > 0 {
		message := <-w.messages
		if strings.HasPrefix(message.Subject, "bridge.") || armyInboxes[message.Subject] {
			armyInboxes[message.Reply] = true
			withArmy = append(withArmy, message)
		} else {
			betweenReplicas = append(betweenReplicas, message)
		}
	}
	return betweenReplicas, withArmy
}

func wantHidden(t *testing.T, messages []*nats.Msg, texts ...string) {
	t.Helper()
	for _, message := range messages {
		wire := fmt.Sprint(message.Subject, message.Reply, message.Header, string(message.Data))
		for _, text := range texts {
			spellings := []string{text, hex.EncodeToString([]byte(text))}
			for shift := range 3 { // base64 spells a text in three ways, by where it starts
				spellings = append(spellings, base64.StdEncoding.EncodeToString([]byte(text[shift:]))[:(len(text)-shift)/3*4])
			}
			for _, spelling := range spellings {
				if strings.Contains(wire, spelling) {
					t.Errorf("%q can be read on %s", text, message.Subject)
				}
			}
		}
	}
}

func TestAWatcherLearnsNothingAndItsReplaysRunNothing(t *testing.T) {
	p := startPair(t, nil)
	w := watch(t, p.Broker)
	stream := p.across(testbed.Token)
	first := stream.Call(create, `{"title":"See the dentist"}`).Want(t, "ok")
	stream.Call(create, `{"title":"See the dentist"}`).Want(t, "ok")
	stream.Call("random_roll", `{"notation":"d20"}`).Want(t, "ok")

	ours, armys := w.seen()
	_, session, _ := strings.Cut(stream.Endpoint, "=")
	wantHidden(t, armys, testbed.Token, secret, session)
	wantHidden(t, ours, testbed.Token, secret, session, "dentist", "default", "jsonrpc", create, first.Data.TaskID)

	families := map[string]bool{}
	for _, message := range ours {
		family, _, _ := strings.Cut(message.Subject, ".")
		families[family] = true
		testbed.Check(w.t, w.conn.PublishMsg(&nats.Msg{Subject: message.Subject, Reply: message.Reply, Header: message.Header, Data: message.Data}))
	}
	if !families["aipi-bridge"] || !families["$KV"] {
		t.Fatalf("the watcher did not see both the relay and the bucket: %v", families)
	}
	testbed.Check(w.t, w.conn.Flush())
	time.Sleep(300 * time.Millisecond) // for a replay to do its harm

	stream.Send(testbed.CallRequest(99, create, `{"title":"See the dentist"}`))
	if next := stream.Next(); string(next.ID) != "99" || next.ToolResult(t).Data.TaskID != first.Data.TaskID {
		t.Errorf("after the replay the stream carries %s", next.Raw)
	}
	p.WantTasks(1)
	if rolls := p.Army.Handled(standin.SubjectRoll); rolls != 1 {
		t.Errorf("the dice were rolled %d times", rolls)
	}
}
