package telemetry

import (
	"bytes"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"aipibridge/internal/outcome"
)

func TestARefusalIsLoggedWithOnlyWhatItHas(t *testing.T) {
	for want, refusal := range map[string]Refusal{
		`"reason":"invalid_token","status":401,"client":"203.0.113.7","route":"/sse"}`: {
			Reason: outcome.InvalidToken, Status: 401, Route: "/sse", Client: netip.MustParseAddr("203.0.113.7"),
		},
		`"reason":"unknown_method","caller":"hall","transport":"sse","detail":"prompts/list"}`: {
			Reason: outcome.UnknownMethod, Caller: "hall", Transport: "sse", Detail: "prompts/list",
		},
	} {
		var log bytes.Buffer
		recordTo(&log).Refused(refusal)
		if !strings.HasSuffix(log.String(), want+"\n") {
			t.Errorf("logged %s, want it to end in %s", &log, want)
		}
	}
}

func TestAFloodOfRefusalsHidesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		r := recordTo(&log)
		vendor := Refusal{Reason: outcome.InvalidToken, Status: 401, Client: netip.MustParseAddr("203.0.113.7")}
		scanner := Refusal{Reason: outcome.NoRoute, Status: 404}
		for i := range 1000 {
			if i == 500 {
				r.Refused(vendor)
			}
			r.Refused(scanner)
		}

		wantSeries(t, r, "refusals_total", "not_found", 1000)
		wantSeries(t, r, "log_lines_suppressed_total", "refused", 1000-linesAtOnce)
		if lines := drain(t, &log); len(lines) != linesAtOnce+1 || lines[linesAtOnce].Reason != vendor.Reason.String() {
			t.Errorf("logged %v", lines)
		}
		want := []RefusalEntry{
			{At: time.Now(), Count: 1000, Refusal: scanner, Remedy: outcome.NoRoute.Remedy(), previous: time.Now()},
			{At: time.Now(), Count: 1, Refusal: vendor, Remedy: outcome.InvalidToken.Remedy()},
		}
		if got := r.Status().Refusals; !slices.Equal(got, want) {
			t.Errorf("history %v, want %v", got, want)
		}

		for _, suppressed := range []int{1000 - linesAtOnce, 0} {
			time.Sleep(lineEvery)
			r.Refused(scanner)
			if lines := drain(t, &log); len(lines) != 1 || lines[0].Suppressed != suppressed {
				t.Errorf("logged %v, want one line that owns up to %d", lines, suppressed)
			}
		}
	})
}

func TestAScannerOnManyAddressesPushesOutOnlyItself(t *testing.T) {
	r := recordTo(io.Discard)
	r.Refused(Refusal{Reason: outcome.InvalidToken})
	for i := range byte(200) {
		r.Refused(Refusal{Reason: outcome.NoRoute, Client: netip.AddrFrom4([4]byte{203, 0, 113, i})})
	}
	kept := r.Status().Refusals
	if len(kept) != ringSize || kept[ringSize-1].Reason != outcome.InvalidToken || kept[ringSize-2].Client.As4()[3] != 200-(ringSize-1) {
		t.Errorf("kept %v", kept)
	}
}

// check does what `bridge check` does with this caller's credential.
func check(r *Recorder, caller string) {
	for _, route := range []string{"/sse", "/mcp"} {
		r.Refused(Refusal{Reason: outcome.MissingToken, Route: route, ClaimsCheck: true})
	}
	r.StreamRequested(caller, netip.Addr{}, false)
	r.Connected(Client{Caller: caller, Transport: "sse", Name: CheckClient})
	r.Connected(Client{Caller: caller, Transport: "mcp", Name: CheckClient})
	r.ToolsListed(caller, "sse")
	call(r, Call{Caller: caller, Tool: "roll", Transport: "sse", Outcome: outcome.OK})
}

func TestACheckExcusesOnlyItsOwnRefusals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := recordTo(io.Discard)
		check(r, "default")
		check(r, "default")
		if left := r.Status().Refusals; len(left) > 0 {
			t.Errorf("checks left %v", left)
		}

		for range 3 {
			r.Refused(Refusal{Reason: outcome.MissingToken, Route: "/sse", ClaimsCheck: true})
		}
		time.Sleep(time.Hour) // a check does not make these recent again
		r.Refused(Refusal{Reason: outcome.InvalidToken, Route: "/mcp", ClaimsCheck: true})
		r.Refused(Refusal{Reason: outcome.MissingToken, Route: "/mcp"})
		check(r, "default")
		var left []string
		for _, e := range r.Status().Refusals {
			left = append(left, fmt.Sprint(e.Count, " ", e.Reason, " ", e.Route))
		}
		if want := []string{"1 missing_token /mcp", "1 invalid_token /mcp", "3 missing_token /sse"}; !slices.Equal(left, want) {
			t.Errorf("left %q, want %q", left, want)
		}
		wantSeries(t, r, "refusals_total", "missing_token", 10)
	})
}
