package app

import (
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/monitor"
)

func TestAWatcherThatPanicsIsStartedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log testbed.Transcript
		m := monitor.New(&log, monitor.Build{})
		var starts atomic.Int32
		go keepRunning(m, "reload", func() {
			if starts.Add(1) < 3 {
				panic("a bad file")
			}
		})
		time.Sleep(time.Minute)
		m.Close()
		if panics := strings.Count(log.String(), `"panicked","in":"reload"`); starts.Load() != 3 || panics != 2 {
			t.Errorf("%d starts, and %d panics in the log", starts.Load(), panics)
		}
	})
}
