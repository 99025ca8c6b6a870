package standin

import (
	"testing"
	"time"
)

func TestRealLatenciesFollowTheMeasurements(t *testing.T) {
	for _, c := range []struct {
		subject       string
		tasks, micros int
	}{
		{SubjectList, 0, 1100}, {SubjectList, 330, 1550}, {SubjectList, 3000, 7900}, {SubjectList, 5400, 13_800},
		{SubjectSearch, 600, 5300}, {SubjectCreate, 1, 48_000}, {SubjectRoll, 3000, 0},
	} {
		if got := (Conditions{RealLatency: true}).latency(c.subject, c.tasks); got != time.Duration(c.micros)*time.Microsecond {
			t.Errorf("%s at %d tasks takes %v, want %d µs", c.subject, c.tasks, got, c.micros)
		}
	}
}
