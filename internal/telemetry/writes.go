package telemetry

import (
	"time"

	"aipibridge/internal/outcome"
)

// A Write names a create or a complete by the call that sent it.
type Write = outcome.Write

// An UnknownWrite was sent, and nothing has yet shown whether it happened.
type UnknownWrite struct {
	Write
	Sent time.Time `json:"sent"`
}

// A settlement is kept in case the call that sent the write is recorded after it.
type settlement struct {
	correlationID string
	as            outcome.Outcome
}

// WriteUnknown counts a write as unknown until WriteSettled or WriteAbandoned.
func (r *Recorder) WriteUnknown(w Write, sent time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, known := r.unknown[w]; !known && r.settlementOf(w.CorrelationID) == nil {
		r.unknown[w] = sent.Round(0) // by the wall clock, so that time asleep counts
	}
}

// WriteSettled records the true outcome of a write whose caller was told that it is unknown.
func (r *Recorder) WriteSettled(w Write, as outcome.Outcome, by outcome.Evidence) {
	r.mu.Lock()
	delete(r.unknown, w)
	r.settlements.add(settlement{w.CorrelationID, as})
	unsettled := func(e *CallEntry) bool {
		return e.writeID() == w.CorrelationID && e.Outcome == outcome.Unknown && e.SettledAs == nil
	}
	for e := r.calls.find(unsettled); e != nil; e = r.calls.find(unsettled) {
		e.SettledAs = &as
	}
	for e := r.failures.find(unsettled); e != nil; e = r.failures.find(unsettled) {
		e.SettledAs = &as
		r.tools[e.Tool].chart.settle(e.At.Sub(r.started), as)
	}
	r.mu.Unlock()

	r.metrics.settledLate.WithLabelValues(w.Tool, as.String()).Inc()
	r.log.Info("write settled late", "tool", w.Tool, "outcome", as.String(), "caller", w.Caller, "correlation_id", w.CorrelationID, "by", by)
}

// WriteAbandoned records that the bridge has stopped looking for a write.
func (r *Recorder) WriteAbandoned(w Write) {
	r.mu.Lock()
	if sent, known := r.unknown[w]; known {
		r.abandoned.add(UnknownWrite{w, sent})
	}
	delete(r.unknown, w)
	r.mu.Unlock()

	r.metrics.abandoned.WithLabelValues(w.Tool).Inc()
	r.log.Warn("write stays unknown", "tool", w.Tool, "caller", w.Caller, "correlation_id", w.CorrelationID)
}

func (r *Recorder) settlementOf(correlationID string) *settlement {
	return r.settlements.find(func(s *settlement) bool { return s.correlationID == correlationID })
}
