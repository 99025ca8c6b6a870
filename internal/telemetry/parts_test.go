package telemetry

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAFailedReloadShowsUntilOneSucceeds(t *testing.T) {
	r := recordTo(io.Discard)
	r.Reloaded("callers", errors.New("line 3: no tool is named x"))
	wantSeries(t, r, "last_reload_successful", "callers", 0)
	if got := r.Status().Reloads["callers"].Error; got != "line 3: no tool is named x" {
		t.Errorf("error %q", got)
	}
	wantSeries(t, r, "degraded", "callers", 1)
	r.Reloaded("callers", nil)
	wantSeries(t, r, "degraded", "callers", 0)
	wantSeries(t, r, "last_reload_successful", "callers", 1)
	wantSeries(t, r, "reloads_total", "callers failed", 1)
	if got := r.Status().Reloads["callers"].Error; got != "" {
		t.Errorf("error %q", got)
	}
}

func TestAPartIsDegradedUntilItWorksAgain(t *testing.T) {
	var log bytes.Buffer
	r := recordTo(&log)
	r.PartState(Journal, nil)
	r.PartState(Journal, errors.New("no space left"))
	r.PartState(Journal, errors.New("read-only file system"))
	r.PartState(Bucket, errors.New("no responders"))
	r.PartState(Bucket, nil)
	r.PartState(Bucket, nil)

	wantSeries(t, r, "degraded", "journal", 1)
	wantSeries(t, r, "degraded", "bucket", 0)
	parts := r.Status().Degraded
	if r.DegradedParts() == nil || len(parts) != 1 || parts[0].Detail != "read-only file system" || !strings.Contains(parts[0].Remedy, "STATE_DIR") {
		t.Errorf("degraded: %v, %v", r.DegradedParts(), parts)
	}
	r.PartState(Journal, nil)
	if r.DegradedParts() != nil {
		t.Error("still degraded")
	}
	down, up := line{Level: "ERROR", Msg: "degraded"}, line{Level: "INFO", Msg: "recovered"}
	if got := drain(t, &log); !slices.Equal(got, []line{down, down, up, up}) {
		t.Errorf("logged %v", got)
	}
}

func TestTheLogsOwnTroubleIsCountedAndNotLogged(t *testing.T) {
	var log bytes.Buffer
	r := recordTo(&log)
	r.LogLinesDropped(3)
	r.PartState(LogOutput, errors.New("broken pipe"))
	wantSeries(t, r, "log_lines_dropped_total", "", 3)
	wantSeries(t, r, "degraded", "log", 1)
	r.PartState(LogOutput, nil)
	if log.Len() > 0 {
		t.Errorf("logged %s", &log)
	}
}

func TestRepairsAndPanicsAreLoggedCountedAndShown(t *testing.T) {
	var log bytes.Buffer
	r := recordTo(&log)
	r.Mended(Journal, "made the folder again")
	r.Panicked("call", "index out of range")
	wantSeries(t, r, "mended_total", "journal", 1)
	wantSeries(t, r, "panics_total", "", 1)
	if s := r.Status(); len(s.Repairs) != 1 || s.LastPanic.IsZero() || r.DegradedParts() != nil {
		t.Errorf("repairs %v, last panic %v, degraded %v", s.Repairs, s.LastPanic, r.DegradedParts())
	}
	if !strings.Contains(log.String(), t.Name()) {
		t.Errorf("no stack in %s", &log)
	}
	if got := drain(t, &log); !slices.Equal(got, []line{{Level: "WARN", Msg: "mended"}, {Level: "ERROR", Msg: "call panicked"}}) {
		t.Errorf("logged %v", got)
	}
}

func TestBotArmysFaultsAreKeptBySubject(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := recordTo(io.Discard)
		r.WatchBotArmy([]string{"list", "roll", "chat"}, func() int { return 2 })
		for _, fault := range []string{"it is slow", "", "it is slow", "it is down"} {
			r.BotArmyState("list", fault)
		}
		time.Sleep(time.Second)
		r.BotArmyState("roll", "")

		want := []SubjectStatus{{Subject: "roll", At: time.Now()}, {"list", time.Now().Add(-time.Second), "it is down", 2}}
		if got := r.Status().BotArmy; got.Outstanding != 2 || !slices.Equal(got.Subjects, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		wantSeries(t, r, "bot_army_requests_total", "failed list", 3)
		wantSeries(t, r, "bot_army_requests_total", "failed chat", 0)
		wantSeries(t, r, "bot_army_requests_outstanding", "", 2)
	})
}
