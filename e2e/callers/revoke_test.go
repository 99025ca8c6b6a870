package callers

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"sync"
	"syscall"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
)

func TestRevokingClosesOnlyThatCallersStreams(t *testing.T) {
	s := newRig(t)
	stays := s.Callers.Token("new", "stays")
	s.ServeCallers(nil)
	bystander := s.Client(stays).Connect()
	var goes *testbed.Client
	s.Applied(func() { goes = s.Client(s.Callers.Token("new", "goes")) })
	streams := []*testbed.Stream{goes.Connect(), goes.Open()}

	s.Callers.Token("revoke", "goes")
	for _, stream := range streams {
		stream.AwaitEnd()
	}
	goes.Ping().Want(t, http.StatusUnauthorized, "invalid_token")
	bystander.Call(roll, d6).Want(t, "ok")
}

func TestRotationOverlapsAndThenTheOldTokenExpires(t *testing.T) {
	s := newRig(t)
	first := s.Callers.Token("new", "vendor")
	s.ServeCallers(nil)
	old := s.Client(first).Connect()
	var second *testbed.Client
	s.Applied(func() { second = s.Client(s.Callers.Token("rotate", "vendor", "--overlap", "1h")) })
	current := second.Connect()
	old.Call(roll, d6).Want(t, "ok")
	current.Call(roll, d6).Want(t, "ok")

	third := s.Client(s.Callers.Token("rotate", "vendor", "--overlap", "3s"))
	old.AwaitEnd()
	current.AwaitEnd()
	s.Client(first).Ping().Want(t, http.StatusUnauthorized, "expired_token")
	second.Ping().Want(t, http.StatusUnauthorized, "expired_token")
	third.Call(roll, d6).Want(t, "ok")
}

func TestTheStatusSaysWhichOfTwoCredentialsIsInUse(t *testing.T) {
	s := newRig(t)
	old := s.Callers.Token("new", "vendor", "--expires", "90d")
	s.ServeCallers(nil)
	s.Client(old).Ping().Want(t, http.StatusOK, "")
	s.Applied(func() { s.Callers.Token("rotate", "vendor") })

	credentials := s.Status().Credentials
	first, second := credentials[0], credentials[1]
	if first.Expires.After(second.Expires) {
		first, second = second, first
	}
	if first.LastUsed.IsZero() || !second.LastUsed.IsZero() || time.Until(first.Expires) > 24*time.Hour || time.Until(second.Expires) < 89*24*time.Hour {
		t.Errorf("the old one is %+v, and the new one %+v", first, second)
	}
}

func TestHangUpReloadsAndKeepsStreams(t *testing.T) {
	s := newRig(t)
	token := s.Callers.Token("new", "vendor")
	s.ServeCallers(nil)
	stream := s.Client(token).Connect()
	s.Applied(func() { s.Signal(syscall.SIGHUP) }) // the file is unchanged, so only the signal can cause it
	stream.Call(roll, d6).Want(t, "ok")
}

func TestARevocationAppliesWhileTheFileKeepsChanging(t *testing.T) {
	s := newRig(t)
	stays := s.Callers.Token("new", "stays")
	without := s.Callers.Text()
	goes := s.Callers.Token("new", "goes")
	s.ServeCallers(nil)
	stream := s.Client(goes).Connect()

	var writer sync.WaitGroup
	busy, stop := context.WithTimeout(t.Context(), 2*testbed.Patience)
	defer writer.Wait()
	defer stop()
	writer.Go(func() {
		for i := 0; busy.Err() == nil; i++ {
			if os.WriteFile(s.Callers.Path+".new", fmt.Appendf(nil, "%s# %d\n", without, i), 0o600) != nil || os.Rename(s.Callers.Path+".new", s.Callers.Path) != nil {
				t.Error("the file could not be replaced")
			}
			time.Sleep(10 * time.Millisecond)
		}
	})
	stream.AwaitEnd()
	s.Client(goes).Ping().Want(t, http.StatusUnauthorized, "invalid_token")
	s.Client(stays).Ping().Want(t, http.StatusOK, "")
}
