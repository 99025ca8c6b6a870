package testbed

import (
	"errors"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"aipibridge/internal/standin"
)

// Fault tests prove nothing unless the faults happen.
func TestTheProxyFreezesAndCutsAndTheBrokerComesBack(t *testing.T) {
	broker := StartBroker(t)
	army := broker.StartArmy(standin.Options{})
	broker.Restart()
	link := StartProxy(t, broker.Addr)
	conn, err := nats.Connect(link.Addr, nats.Timeout(Patience), nats.MaxReconnects(-1), nats.ReconnectWait(time.Millisecond))
	Check(t, err)
	defer conn.Close()

	link.Freeze()
	if _, err := conn.Request(standin.SubjectList, []byte("{}"), 50*time.Millisecond); !errors.Is(err, nats.ErrTimeout) || army.Handled(standin.SubjectList) != 0 {
		t.Fatalf("a request crossed a frozen link: %v", err)
	}
	link.Restore()
	Eventually(t, "the held request arrives", func() bool { return army.Handled(standin.SubjectList) == 1 })

	link.Cut()
	Eventually(t, "the link is down", conn.IsReconnecting)
	link.Restore()
	Eventually(t, "the link is up", conn.IsConnected)
}
