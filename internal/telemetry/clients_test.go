package telemetry

import (
	"bytes"
	"io"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"aipibridge/internal/outcome"
)

func TestAClientsTextIsClippedAndStaysOnOneLine(t *testing.T) {
	var log bytes.Buffer
	r := recordTo(&log)
	name := "a\n\xff" + strings.Repeat("é", 1<<16)
	r.Connected(Client{Caller: "aipi", Transport: "sse", Revision: "2024-11-05", Name: name})
	r.ListStreamsWith(func() []Stream { return slices.Repeat([]Stream{{Client: name}}, 200) })

	s, lines := r.Status(), drain(t, &log)
	if len(lines) != 1 || len(s.Streams) != ringSize || s.StreamCount != 200 {
		t.Fatalf("%d lines, and %d streams of %d", len(lines), len(s.Streams), s.StreamCount)
	}
	for _, got := range []string{lines[0].ClientName, s.Clients[0].Name, s.Streams[0].Client} {
		if !strings.HasPrefix(got, "a\néé") || !strings.HasSuffix(got, "é…") || len(got) > maxName+len("…") || !utf8.ValidString(got) {
			t.Errorf("got %q", got)
		}
	}
}

func TestAContactIsTheFurthestStepAndNeverACheck(t *testing.T) {
	actions := map[string]func(*Recorder){
		"check":      func(r *Recorder) { check(r, "aipi") },
		"stream":     func(r *Recorder) { r.StreamRequested("aipi", netip.Addr{}, false) },
		"initialize": func(r *Recorder) { r.Connected(Client{Caller: "aipi", Transport: "sse", Name: "vendor"}) },
		"list":       func(r *Recorder) { r.ToolsListed("aipi", "mcp") },
		"call":       func(r *Recorder) { call(r, Call{Caller: "aipi", Tool: "roll", Outcome: outcome.OK}) },
		"refused":    func(r *Recorder) { r.Refused(Refusal{Reason: outcome.UnknownTool, Caller: "aipi"}) },
		"wait":       func(*Recorder) { time.Sleep(checkTime + time.Second) },
	}
	for history, want := range map[string]Contact{
		"check":                        {},
		"check check":                  {},
		"stream":                       {Step: OpenedStream},
		"stream check":                 {Step: OpenedStream},
		"check stream":                 {Step: OpenedStream},
		"stream initialize":            {Step: Initialized, Initialized: true},
		"list":                         {Step: ListedTools},
		"check list":                   {Step: ListedTools},
		"check initialize list":        {Step: ListedTools, Initialized: true},
		"list refused":                 {Step: CalledTool},
		"check wait call":              {Step: CalledTool},
		"initialize call check stream": {Step: CalledTool, Initialized: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := recordTo(io.Discard)
			for action := range strings.FieldsSeq(history) {
				actions[action](r)
			}
			got := append(r.Status().Contacts, Contact{})[0]
			partWay := want.Step != 0 && want.Step != CalledTool
			if got.Step != want.Step || got.Initialized != want.Initialized || (got.Remedy != "") != partWay {
				t.Errorf("%s: got %+v, want %+v", history, got, want)
			}
		})
	}
}

func TestExpirySeriesFollowTheCredentials(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := recordTo(io.Discard)
		old, fresh := Credential{Expires: time.Unix(1e9, 0), Use: new(Use)}, Credential{Expires: time.Unix(2e9, 0), Use: new(Use)}
		lasting := CallerInfo{Name: "lasting", Credentials: []Credential{{}, {Expires: old.Expires}}}
		r.Callers([]CallerInfo{lasting, {Name: "rotated", Credentials: []Credential{old, fresh}}})
		wantSeries(t, r, "callers", "", 2)
		wantSeries(t, r, "credential_expiry_timestamp_seconds", "rotated", 2e9)

		for _, used := range []Credential{old, fresh} {
			time.Sleep(time.Second)
			used.Use.Touch()
			wantSeries(t, r, "credential_in_use_expiry_timestamp_seconds", "rotated", float64(used.Expires.Unix()))
		}
		if held := r.Status().Callers[1].Credentials; time.Since(held[0].LastUsed) != time.Second || time.Since(held[1].LastUsed) != 0 {
			t.Errorf("got %v", held)
		}

		r.Callers([]CallerInfo{lasting})
		if got := series(t, r, "credential_expiry_timestamp_seconds"); len(got) > 0 {
			t.Errorf("left over: %v", got)
		}
	})
}
