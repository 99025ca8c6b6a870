package mcp

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/outcome"
)

func TestALineIsDeliveredOnlyIfItWasWritten(t *testing.T) {
	_, broken := io.Pipe()
	broken.Close()
	for out, want := range map[io.Writer]bool{io.Discard: true, broken: false} {
		delivered := false
		(&pipe{out: out}).send(Outgoing{Text: []byte("{}"), Deliveries: []*outcome.Delivery{{OnWritten: func() { delivered = true }}}})
		if delivered != want {
			t.Errorf("%T: delivered is %v", out, delivered)
		}
	}
}

func TestAHostThatDoesNotReadCannotHoldUpTheExit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unread, out := io.Pipe()
		defer unread.Close()
		stop, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		grant := access.Grant{Meter: access.NewMeter(access.Limits{Rate: 1, Calls: 1, Timeout: 8 * time.Second})}
		in := strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`)
		began := time.Now()
		err := new(Server).ServeStdio(stop, in, out, grant, 1024)
		if err == nil || time.Since(began) != 10*time.Second {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
	})
}
