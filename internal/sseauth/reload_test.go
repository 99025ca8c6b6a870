package sseauth

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// Of the two seconds that are promised, the rest is for closing streams.
const timeToApply = 1500 * time.Millisecond

// watching runs a test on fake time, with the file being followed.
func watching(t *testing.T, test func(t *testing.T, a *Authenticator)) {
	synctest.Test(t, func(t *testing.T) {
		a := start(t, everyone, Options{})
		go a.Watch(t.Context(), make(chan os.Signal))
		time.Sleep(pollInterval / 4) // so that the test never acts at the instant of a poll
		test(t, a)
	})
}

func TestASaveInProgressGetsAMomentToFinish(t *testing.T) {
	for part, stall := range map[string]time.Duration{"": time.Second, header + "  vendor: [": time.Second, header: pollInterval} {
		watching(t, func(t *testing.T, a *Authenticator) {
			save(t, a.options.CallersFile, part)
			time.Sleep(stall)
			expect(t, a, vendorKey, "vendor")
			time.Sleep(timeToApply - stall)
			expect(t, a, vendorKey, "401 invalid_token")
			expect(t, a, single, "default")
		})
	}
}

func TestAFileThatNeverHoldsStillIsApplied(t *testing.T) {
	watching(t, func(t *testing.T, a *Authenticator) {
		for i := range timeToApply / pollInterval {
			save(t, a.options.CallersFile, fmt.Sprint(header, "  [ # ", i))
			time.Sleep(pollInterval)
		}
		expect(t, a, vendorKey, "401 invalid_token")
	})
}

func TestLeavingTheFileAndComingBackRefillsNothing(t *testing.T) {
	watching(t, func(t *testing.T, a *Authenticator) {
		expect(t, a, vendorKey, "vendor").Meter.BeginCall()
		for _, text := range []string{header, strings.Replace(everyone, "read-only", "all\n    max_calls: 1", 1)} {
			save(t, a.options.CallersFile, text)
			time.Sleep(timeToApply)
		}
		if expect(t, a, vendorKey, "vendor").Meter.BeginCall() {
			t.Error("the call in flight was forgotten")
		}
	})
}

func TestACredentialEndsWhenItExpiresOrChangesHands(t *testing.T) {
	for name, changed := range map[string]string{
		"expiry added":   entry("vendor", "token", vendorKey, ", expires: 2000-01-01T00:00:01Z"), // fake time starts at that midnight
		"another caller": entry("other", "token", vendorKey, ""),
		"another kind":   entry("vendor", "path", vendorKey, ""),
	} {
		watching(t, func(t *testing.T, a *Authenticator) {
			caller := expect(t, a, vendorKey, "vendor")
			save(t, a.options.CallersFile, header+changed)
			time.Sleep(timeToApply)
			if caller.Live(time.Now()) || who(bearer(a, vendorKey)) == "vendor" {
				t.Errorf("%s: it still works", name)
			}
		})
	}
}
