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
	s := newSite(t)
	stays := s.token("new", "stays")
	s.serve(testbed.Env{})
	bystander := s.Client(stays).Connect()
	var goes *testbed.Client
	s.applied(func() { goes = s.Client(s.token("new", "goes")) })
	streams := []*testbed.Stream{goes.Connect(), goes.Open()}

	s.token("revoke", "goes")
	for _, stream := range streams {
		stream.AwaitEnd()
	}
	pings(t, goes, http.StatusUnauthorized, "invalid_token")
	bystander.Call(roll, d6).Want(t, "ok")
}

func TestRotationOverlapsAndThenTheOldTokenExpires(t *testing.T) {
	s := newSite(t)
	first := s.token("new", "vendor")
	s.serve(testbed.Env{})
	old := s.Client(first).Connect()
	var second *testbed.Client
	s.applied(func() { second = s.Client(s.token("rotate", "vendor", "--overlap", "1h")) })
	current := second.Connect()
	old.Call(roll, d6).Want(t, "ok")
	current.Call(roll, d6).Want(t, "ok")

	third := s.Client(s.token("rotate", "vendor", "--overlap", "3s"))
	old.AwaitEnd()
	current.AwaitEnd()
	pings(t, s.Client(first), http.StatusUnauthorized, "expired_token")
	pings(t, second, http.StatusUnauthorized, "expired_token")
	third.Call(roll, d6).Want(t, "ok")
}

func TestTheStatusSaysWhichOfTwoCredentialsIsInUse(t *testing.T) {
	s := newSite(t)
	old := s.token("new", "vendor", "--expires", "90d")
	s.serve(testbed.Env{})
	pings(t, s.Client(old), http.StatusOK, "")
	s.applied(func() { s.token("rotate", "vendor") })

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
	s := newSite(t)
	token := s.token("new", "vendor")
	s.serve(testbed.Env{})
	stream := s.Client(token).Connect()
	s.applied(func() { s.Signal(syscall.SIGHUP) }) // the file is unchanged, so only the signal can cause it
	stream.Call(roll, d6).Want(t, "ok")
}

func TestARevocationAppliesWhileTheFileKeepsChanging(t *testing.T) {
	s := newSite(t)
	stays := s.token("new", "stays")
	without := s.text()
	goes := s.token("new", "goes")
	s.serve(testbed.Env{})
	stream := s.Client(goes).Connect()

	var writer sync.WaitGroup
	busy, stop := context.WithTimeout(t.Context(), 2*testbed.Patience)
	defer writer.Wait()
	defer stop()
	writer.Go(func() {
		for i := 0; busy.Err() == nil; i++ {
			if os.WriteFile(s.file+".new", fmt.Appendf(nil, "%s# %d\n", without, i), 0o600) != nil || os.Rename(s.file+".new", s.file) != nil {
				t.Error("the file could not be replaced")
			}
			time.Sleep(10 * time.Millisecond)
		}
	})
	stream.AwaitEnd()
	pings(t, s.Client(goes), http.StatusUnauthorized, "invalid_token")
	pings(t, s.Client(stays), http.StatusOK, "")
}
