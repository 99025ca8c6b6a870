package callers

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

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

	var status struct {
		Callers []struct {
			Credentials []struct {
				Expires  time.Time `json:"expires"`
				LastUsed time.Time `json:"last_used"`
			} `json:"credentials"`
		} `json:"callers"`
	}
	page := testbed.NewClient(t, s.AdminURL, "").Do(http.MethodGet, "/status.json", "").Body
	testbed.Check(t, json.Unmarshal([]byte(page), &status))
	first, second := status.Callers[0].Credentials[0], status.Callers[0].Credentials[1]
	if first.LastUsed.IsZero() || !second.LastUsed.IsZero() || time.Until(first.Expires) > 24*time.Hour || time.Until(second.Expires) < 89*24*time.Hour {
		t.Errorf("the old one is %+v, and the new one %+v", first, second)
	}
}

func TestABrokenFileKeepsTheLastGoodOne(t *testing.T) {
	s := newSite(t)
	token := s.token("new", "vendor")
	s.serve(testbed.Env{})
	stream := s.Client(token).Connect()
	healthy := func() float64 { return s.Metric("aipi_bridge_last_reload_successful", "file", "callers") }

	s.edit("tools: [all]", "tols: [random_roll]")
	contains(t, s.AwaitLog("reload failed", "file", "callers")["error"], s.file, `line 5: unknown key "tols"`)
	s.awaitHealth("degraded")
	if healthy() != 0 || s.Metric("aipi_bridge_reloads_total", "file", "callers", "result", "failed") == 0 {
		t.Error("the metrics do not show the broken file")
	}
	stream.Call(create, milk).Want(t, "ok")
	if refused := testbed.Run(t, s.Env, "serve", "--dry-run"); refused.Code == 0 || !strings.Contains(refused.Stderr, "line 5") {
		t.Errorf("a dry run: %+v", refused)
	}

	s.applied(func() { s.edit("tols", "tools") })
	lists(t, stream.RPC, roll)
	s.awaitHealth("ok")
	if healthy() != 1 {
		t.Error("the metrics do not show the repair")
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

func TestAHalfWrittenFileGivesNothingBack(t *testing.T) {
	s := newSite(t)
	whole := fmt.Sprintf(`version: 1
callers:
  vendor:
    tools: all
    credentials:
      - token_sha256: %x
      - token_sha256: %x
        expires: 2020-01-01
    write_limit: 1
`, sha256.Sum256([]byte("current")), sha256.Sum256([]byte("expired")))
	s.save(whole)
	s.serve(testbed.Env{})
	s.Client("current").Call(create, milk).Want(t, "ok")
	cutBefore := func(line string) {
		part, _, _ := strings.Cut(whole, line)
		s.applied(func() { s.save(part) })
	}

	cutBefore("callers:") // a slow writer starts from the top
	cutBefore("        expires")
	pings(t, s.Client("expired"), http.StatusUnauthorized, "expired_token")
	s.awaitHealth("degraded")
	contains(t, s.AwaitLog("reload failed")["error"], "half-written", "`expires: never`")
	s.applied(func() { s.Signal(syscall.SIGHUP) })
	pings(t, s.Client("expired"), http.StatusUnauthorized, "expired_token")

	cutBefore("    write_limit")
	time.Sleep(2 * time.Second) // at the default limit, another write would now be allowed
	s.Client("current").Call(create, `{"title":"Buy eggs"}`).Want(t, "rate_limited")

	s.applied(func() { s.save(strings.Replace(whole, "2020-01-01", "never", 1)) })
	pings(t, s.Client("expired"), http.StatusOK, "")
	s.awaitHealth("ok")
}

func TestAMistakeElsewhereHoldsBackNoRevocation(t *testing.T) {
	s := newSite(t)
	stays, byCommand, byHand := s.token("new", "stays"), s.token("new", "first"), s.token("new", "second")
	s.serve(testbed.Env{})
	first, second := s.Client(byCommand).Connect(), s.Client(byHand).Connect()

	s.edit("tools:", "tols:")
	if out := s.run("revoke", "first"); out.Code != 0 || !strings.Contains(out.Stderr, `still has a mistake`) {
		t.Fatalf("%+v", out)
	}
	first.AwaitEnd()
	s.edit(fmt.Sprintf("%x", sha256.Sum256([]byte(byHand))), "[") // no longer YAML
	second.AwaitEnd()
	pings(t, s.Client(byHand), http.StatusUnauthorized, "invalid_token")
	pings(t, s.Client(stays), http.StatusOK, "")
}

func TestAMissingFileChangesNothingAndAnUnreadableOneLetsNoNamedCallerIn(t *testing.T) {
	for name, mishap := range map[string]func(path string) error{
		"deleted":    os.Remove,
		"emptied":    func(path string) error { return os.Truncate(path, 0) },
		"unreadable": func(path string) error { return errors.Join(os.Remove(path), os.Mkdir(path, 0o700)) }, // to root as well
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			token := s.token("new", "vendor")
			whole := s.text()
			s.serve(testbed.Env{})
			stream := s.Client(token).Connect()

			testbed.Check(t, mishap(s.file))
			s.awaitHealth("degraded")
			if name == "unreadable" {
				stream.AwaitEnd()
				pings(t, s.Client(token), http.StatusUnauthorized, "invalid_token")
			} else {
				stream.RPC("ping", "{}")
			}

			testbed.Check(t, os.RemoveAll(s.file))
			s.save(whole)
			s.awaitHealth("ok")
			pings(t, s.Client(token), http.StatusOK, "")
		})
	}
}
