// The race detector drops pooled buffers, which would count as allocations.

//go:build !race

package telemetry

import (
	"io"
	"testing"
	"time"

	"aipibridge/internal/outcome"
)

// recordSuccess is all that the Recorder hears of a call that succeeds.
func recordSuccess() func() {
	r, use := recordTo(io.Discard), new(Use)
	c := Call{
		Caller: "aipi", Tool: "roll", Transport: "sse", Outcome: outcome.OK,
		CorrelationID: "5b1f0c0e-6f0a-4f55-9d3c-0d5a4c1e7a90", Duration: time.Millisecond, Backend: time.Millisecond,
	}
	return func() {
		use.Touch()
		r.PartState(Journal, nil)
		r.BotArmyState("bridge.random.roll", "")
		call(r, c)
	}
}

func TestRecordingACallAllocatesNothing(t *testing.T) {
	if n := testing.AllocsPerRun(1000, recordSuccess()); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkCall(b *testing.B) {
	record := recordSuccess()
	b.ReportAllocs()
	for b.Loop() {
		record()
	}
}
