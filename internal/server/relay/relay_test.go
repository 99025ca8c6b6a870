package relay

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/monitor"
	"aipibridge/internal/natsclient"
	"aipibridge/internal/outcome"
)

const secret = "a-cluster-secret-0123456789"

var credential = [32]byte([]byte("the hash of a caller's own token"))

// A replica answers each message with the same text, and counts them.
type replica struct {
	*Relay
	received atomic.Int32
}

func unstarted(t *testing.T, url, secret string) *replica {
	t.Helper()
	m := monitor.New(io.Discard, monitor.Build{})
	t.Cleanup(m.Close)
	client := natsclient.New(natsclient.Options{URL: url, InboxPrefix: "_INBOX"}, m)
	relay := New(client, secret)
	r := &replica{Relay: relay}
	echo := func(text []byte) []byte {
		r.received.Add(1)
		return text
	}
	r.receive.Store(&echo)
	return r
}

func start(t *testing.T, broker *testbed.Broker, secret string) *replica {
	t.Helper()
	r := unstarted(t, broker.URL, secret)
	r.nats.Start()
	t.Cleanup(r.nats.Close)
	testbed.Eventually(t, "the replica is connected", r.nats.Connected)
	return r
}

func (r *replica) wantSent(t *testing.T, to *replica, text string) {
	t.Helper()
	if answer, refused := r.send(t.Context(), to.name, []byte(text)); refused != nil || string(answer) != text {
		t.Fatalf("got %q and %+v", answer, refused)
	}
}

func (r *replica) wantRefused(t *testing.T, to *replica, text string, want outcome.Reason) {
	t.Helper()
	if answer, refused := r.send(t.Context(), to.name, []byte(text)); refused == nil || refused.Reason != want {
		t.Fatalf("got %q and %+v, want %v", answer, refused, want)
	}
}

func (r *replica) wantReceived(t *testing.T, want int32) {
	t.Helper()
	if got := r.received.Load(); got != want {
		t.Fatalf("%d messages ran, want %d", got, want)
	}
}

// record returns what crosses the broker for one message: the request for a ticket,
// the ticket, the message and its answer.
func record(t *testing.T, watcher *nats.Conn, from, to *replica, message string) (crossed [4]*nats.Msg) {
	t.Helper()
	all, err := watcher.SubscribeSync(">")
	testbed.Check(t, err)
	testbed.Check(t, watcher.Flush())
	from.wantSent(t, to, message)
	for i := range crossed {
		crossed[i], err = all.NextMsg(testbed.Patience)
		testbed.Check(t, err)
	}
	testbed.Check(t, all.Unsubscribe())
	return crossed
}

// standIn lets answer speak for a replica that is not on the broker.
func standIn(t *testing.T, broker *testbed.Broker, absent *replica, answer func(nth int, request []byte) nats.Msg) {
	t.Helper()
	conn, nth := broker.Connect(), 0
	_, err := conn.Subscribe(subjectPrefix+absent.name, func(m *nats.Msg) {
		nth++
		reply := answer(nth, m.Data)
		_ = m.RespondMsg(&reply)
	})
	testbed.Check(t, err)
	testbed.Check(t, conn.Flush())
}

func TestASessionIDLeadsToItsReplicaOnlyWithItsCredentialAndSecret(t *testing.T) {
	holder, peer, foreign := unstarted(t, "", secret), unstarted(t, "", secret), unstarted(t, "", "another-secret")
	id := holder.NewSessionID(credential)
	if name, found := peer.holder(id, credential); !found || name != holder.name {
		t.Fatalf("the holder is %q, %v", name, found)
	}
	sealed, err := base64.RawURLEncoding.DecodeString(id)
	testbed.Check(t, err)
	if bytes.Contains(sealed, []byte(holder.name)) || id == holder.NewSessionID(credential) {
		t.Error("the id tells which replica made it")
	}

	wantNone := func(why string, r *replica, id string, credential [32]byte) {
		if _, found := r.holder(id, credential); found {
			t.Errorf("%s leads to a replica", why)
		}
	}
	wantNone("another credential", peer, id, [32]byte{})
	wantNone("another secret", foreign, id, credential)
	wantNone("the holder's own id", holder, id, credential)
	for i := range sealed {
		changed := bytes.Clone(sealed)
		changed[i] ^= 1
		wantNone("a changed id", peer, base64.RawURLEncoding.EncodeToString(changed), credential)
		wantNone("a shortened id", peer, id[:i], credential)
	}
}

func TestNothingReadableCrossesTheBroker(t *testing.T) {
	broker := testbed.StartBroker(t)
	from, to := start(t, broker, secret), start(t, broker, secret)
	sessionID := to.NewSessionID(credential)
	for _, m := range record(t, broker.Connect(), from, to, "buy milk "+sessionID) {
		wire := fmt.Sprint(m.Subject, m.Reply, m.Header, string(m.Data))
		for _, private := range []string{"milk", sessionID, secret, string(credential[:])} {
			if strings.Contains(wire, private) {
				t.Errorf("%q crossed the broker", private)
			}
		}
	}
	to.wantReceived(t, 1)
}

func TestWhatAWatcherSendsAgainRunsNothing(t *testing.T) {
	broker := testbed.StartBroker(t)
	from, to, third, watcher := start(t, broker, secret), start(t, broker, secret), start(t, broker, secret), broker.Connect()
	for _, m := range record(t, watcher, from, to, "once") {
		for _, target := range []*replica{to, third} {
			for _, body := range [][]byte{m.Data, m.Data[:len(m.Data)-1], m.Data[:5], nil} {
				testbed.Check(t, watcher.PublishRequest(subjectPrefix+target.name, "_INBOX.watcher", body))
			}
		}
	}
	testbed.Check(t, watcher.Flush())
	// A replica takes its messages in order, so these come after all of the above.
	from.wantSent(t, to, "second")
	from.wantSent(t, third, "first")
	to.wantReceived(t, 2)
	third.wantReceived(t, 1)
}

func TestAMessageNeedsItsReceiversFreshTicketAndEveryByte(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		to, other := unstarted(t, "", secret), unstarted(t, "", secret)
		seal := func(ticket []byte) []byte {
			return to.keys.request.Seal(nil, nil, append(ticket, "message"...), []byte(to.name))
		}
		stale := seal(to.issueTicket())
		time.Sleep(ticketLife)
		good := seal(to.issueTicket())
		refused := [][]byte{stale, seal(other.issueTicket()), seal(nil)}
		for i := range good {
			changed := bytes.Clone(good)
			changed[i] ^= 1
			refused = append(refused, changed)
		}
		for i, sealed := range refused {
			if to.answer(sealed) != nil {
				t.Errorf("message %d was answered", i)
			}
		}
		to.wantReceived(t, 0)
		to.answer(good)
		to.wantReceived(t, 1)
	})
}

func TestWhenNothingHasRunTheRefusalSaysWhoseFaultItIs(t *testing.T) {
	broker := testbed.StartBroker(t)
	from, foreign, dead := start(t, broker, secret), start(t, broker, "another-secret"), unstarted(t, "", secret)
	from.wantRefused(t, dead, "text", outcome.UnknownSession)
	from.wantRefused(t, foreign, "text", outcome.RelayUnavailable)
	foreign.wantReceived(t, 0)
	dead.wantRefused(t, from, "text", outcome.RelayUnavailable)
	start(t, broker, secret).wantRefused(t, from, strings.Repeat("x", 1<<20), outcome.RelayUnavailable)
	from.wantReceived(t, 0)
}

func TestAForgedTicketEndsNoSession(t *testing.T) {
	broker := testbed.StartBroker(t)
	from, to := start(t, broker, secret), unstarted(t, "", secret)
	standIn(t, broker, to, func(_ int, request []byte) nats.Msg { return nats.Msg{Data: request} })
	from.wantRefused(t, to, "text", outcome.RelayUnavailable)
}

func TestAForgedAnswerNeverPassesForTheReplicas(t *testing.T) {
	for name, forge := range map[string]func(earlier []byte) nats.Msg{
		"plain text":        func([]byte) nats.Msg { return nats.Msg{Data: []byte("null")} },
		"an earlier answer": func(earlier []byte) nats.Msg { return nats.Msg{Data: earlier} },
		"no responders":     func([]byte) nats.Msg { return nats.Msg{Header: nats.Header{"Status": {"503"}}} },
	} {
		t.Run(name, func(t *testing.T) {
			broker := testbed.StartBroker(t)
			from, to := start(t, broker, secret), unstarted(t, "", secret)
			var earlier []byte
			standIn(t, broker, to, func(nth int, request []byte) nats.Msg {
				const firstMessage, secondMessage = 2, 4 // each follows the request for its ticket
				answer := to.answer(request)
				switch nth {
				case firstMessage:
					earlier = answer
				case secondMessage:
					return forge(earlier)
				}
				return nats.Msg{Data: answer}
			})
			from.wantSent(t, to, "text")
			from.wantRefused(t, to, "text", outcome.RelayUnconfirmed)
			to.wantReceived(t, 2)
		})
	}
}

func TestAReplicaThatIsReconnectingKeepsItsSessions(t *testing.T) {
	broker := testbed.StartBroker(t)
	from, to := start(t, broker, secret), unstarted(t, broker.URL, secret)
	sent := func() uint64 { return from.nats.Conn().Stats().OutMsgs }
	before, refused := sent(), make(chan *outcome.Refusal)
	go func() {
		_, r := from.send(t.Context(), to.name, []byte("text"))
		refused <- r
	}()
	testbed.Eventually(t, "the ticket is asked for", func() bool { return sent() > before })
	to.nats.Start()
	t.Cleanup(to.nats.Close)
	if r := <-refused; r != nil {
		t.Fatalf("%+v", r)
	}
	to.wantReceived(t, 1)
}
