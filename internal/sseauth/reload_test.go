package sseauth

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/watch"
)

const promised = 2 * time.Second

// watching runs a test on fake time, with the file being followed.
func watching(t *testing.T, file string, test func(t *testing.T, a *Authenticator, hangUp chan<- os.Signal)) {
	synctest.Test(t, func(t *testing.T) {
		a, hangUp := start(t, file, Options{}), make(chan os.Signal)
		go a.Watch(t.Context(), hangUp)
		time.Sleep(watch.Interval / 2) // so that the test never acts at the instant of a poll
		test(t, a, hangUp)
	})
}

func TestChangesApplyInTimeAndRefillNothing(t *testing.T) {
	watching(t, everyone, func(t *testing.T, a *Authenticator, _ chan<- os.Signal) {
		before, owner := expect(t, a, vendorKey, "vendor"), expect(t, a, single, "default")
		before.Meter.BeginCall()
		save(t, a.options.CallersFile, strings.Replace(everyone, "tools: read-only", "tools: all\n    max_calls: 1", 1))
		time.Sleep(promised)
		after := expect(t, a, vendorKey, "vendor")
		if after.Tools != access.All || after.Meter.BeginCall() || after.Meter.Limits().Rate != defaults.Rate || !before.Live(time.Now()) {
			t.Errorf("%+v with %+v", after, after.Meter.Limits())
		}

		save(t, a.options.CallersFile, header)
		time.Sleep(promised)
		expect(t, a, vendorKey, "401 invalid_token")
		if before.Live(time.Now()) || after.Live(time.Now()) || !owner.Live(time.Now()) {
			t.Error("the wrong streams would close")
		}
	})
}

func TestABrokenFileKeepsTheCallersThatItDoesNotTakeAway(t *testing.T) {
	watching(t, everyone, func(t *testing.T, a *Authenticator, _ chan<- os.Signal) {
		for _, broken := range []string{"<html>", header + "  vendor: [", strings.Replace(everyone, "read-only", "raed-only", 1)} {
			save(t, a.options.CallersFile, broken)
			time.Sleep(promised)
			expect(t, a, vendorKey, "vendor")
			if a.recorder.DegradedParts() == nil {
				t.Errorf("not degraded with %q", broken)
			}
		}
		save(t, a.options.CallersFile, everyone)
		if time.Sleep(promised); a.recorder.DegradedParts() != nil {
			t.Error("still degraded")
		}
	})
}

func TestAFileThatCannotBeReadServesNoNamedCallerAndItsReturnRefillsNothing(t *testing.T) {
	watching(t, everyone, func(t *testing.T, a *Authenticator, _ chan<- os.Signal) {
		before := expect(t, a, vendorKey, "vendor")
		if err := errors.Join(os.Remove(a.options.CallersFile), os.Mkdir(a.options.CallersFile, 0o700)); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Second)
		expect(t, a, vendorKey, "vendor")
		time.Sleep(time.Second / 2) // the rest of the two seconds is for closing streams
		expect(t, a, vendorKey, "401 invalid_token")
		expect(t, a, single, "default")

		if err := os.Remove(a.options.CallersFile); err != nil {
			t.Fatal(err)
		}
		save(t, a.options.CallersFile, everyone)
		time.Sleep(promised)
		if expect(t, a, vendorKey, "vendor").Meter != before.Meter {
			t.Error("the caller has a new meter")
		}
	})
}

func TestAFileThatNeverHoldsStillIsApplied(t *testing.T) {
	watching(t, everyone, func(t *testing.T, a *Authenticator, _ chan<- os.Signal) {
		for i := range 10 {
			save(t, a.options.CallersFile, header+entry(fmt.Sprint("new", i), "token", "secret", ""))
			time.Sleep(watch.Interval)
		}
		expect(t, a, vendorKey, "401 invalid_token")
	})
}

func TestAHalfSavedFileRevokesNobody(t *testing.T) {
	watching(t, everyone, func(t *testing.T, a *Authenticator, _ chan<- os.Signal) {
		save(t, a.options.CallersFile, header)
		time.Sleep(watch.Interval)
		expect(t, a, vendorKey, "vendor")
	})
}

func TestHangUpReloadsAtOnce(t *testing.T) {
	watching(t, everyone, func(t *testing.T, a *Authenticator, hangUp chan<- os.Signal) {
		save(t, a.options.CallersFile, header)
		hangUp <- syscall.SIGHUP
		synctest.Wait()
		expect(t, a, vendorKey, "401 invalid_token")
	})
}

func TestACredentialEndsWhenItExpiresOrChangesHands(t *testing.T) {
	for name, changed := range map[string]string{
		"expiry added":   entry("vendor", "token", vendorKey, ", expires: 2000-01-01T00:00:02Z"), // fake time starts at that midnight
		"another caller": entry("other", "token", vendorKey, ""),
		"another kind":   entry("vendor", "path", vendorKey, ""),
	} {
		watching(t, everyone, func(t *testing.T, a *Authenticator, _ chan<- os.Signal) {
			caller := expect(t, a, vendorKey, "vendor")
			save(t, a.options.CallersFile, header+changed)
			time.Sleep(promised)
			if caller.Live(time.Now()) || who(bearer(a, vendorKey)) == "vendor" {
				t.Errorf("%s: it still works", name)
			}
		})
	}
}
