package server

import (
	"context"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// The URL has no scheme that can be dialled, so each check fails at once.
func TestAMonthOfOutageStaysWithinTheBudgetAndARequestPromptsACheck(t *testing.T) {
	for _, requestEvery := range []time.Duration{time.Minute, 24*time.Hour + time.Second} {
		synctest.Test(t, func(t *testing.T) {
			tunnel, err := NewTunnel("none://localhost", "")
			if err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), 31*24*time.Hour)
			defer cancel()
			checks := make(chan time.Time, 50_000)
			go tunnel.Watch(ctx, 15*time.Minute, func(error) { checks <- time.Now() })
			for time.Sleep(requestEvery); ctx.Err() == nil; time.Sleep(requestEvery) {
				synctest.Wait()
				before := len(checks)
				(&Server{Options: Options{Tunnel: tunnel}}).noticeTunnel(&request{Request: &http.Request{Host: "localhost"}})
				synctest.Wait()
				if requestEvery > time.Hour && len(checks) == before {
					t.Fatal("a request prompts no check")
				}
			}
			if len(checks) < 31*24*4 || len(checks) > 3210 {
				t.Errorf("%d checks, with a request every %v", len(checks), requestEvery)
			}
		})
	}
}

func TestATunnelInUseIsNotCheckedUntilItHasBeenIdleForTheInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tunnel, err := NewTunnel("none://localhost", "")
		if err != nil {
			t.Fatal(err)
		}
		var failed atomic.Bool // as every check of that URL does
		go tunnel.Watch(t.Context(), 15*time.Minute, func(err error) { failed.Store(failed.Load() || err != nil) })
		for range 100 {
			tunnel.used <- struct{}{}
			time.Sleep(14 * time.Minute)
		}
		if failed.Load() {
			t.Fatal("a tunnel in use was checked")
		}
		time.Sleep(time.Minute + time.Second)
		if !failed.Load() {
			t.Fatal("an idle tunnel was not checked")
		}
	})
}
