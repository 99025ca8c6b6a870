package server

import (
	"context"
	"net/http"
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
				tunnel.notice(&request{Request: &http.Request{Host: "localhost"}})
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
