package mcp

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/telemetry"
)

func TestALineIsDeliveredOnlyIfItWasWritten(t *testing.T) {
	_, broken := io.Pipe()
	broken.Close()
	for out, want := range map[io.Writer]bool{io.Discard: true, broken: false} {
		delivered := false
		(&lineSink{out: out}).Respond([]byte("{}"), func() { delivered = true })
		if delivered != want {
			t.Errorf("%T: delivered is %v", out, delivered)
		}
	}
}

func TestAPanicOnStdioEndsItWithAnError(t *testing.T) {
	var noMeter access.Grant
	if err := NewServer(nil, telemetry.Discard(), "test").ServeStdio(t.Context(), strings.NewReader("{}"), io.Discard, noMeter, 1024); err == nil {
		t.Error("no error")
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
		if err := NewServer(nil, telemetry.Discard(), "test").ServeStdio(stop, in, out, grant, 1024); err == nil || time.Since(began) != 10*time.Second {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
	})
}
