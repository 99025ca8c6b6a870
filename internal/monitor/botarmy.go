package monitor

import (
	"log/slog"
	"time"

	"aipibridge/internal/outcome"
)

// NATSState is the state of the connection to the broker.
type NATSState struct {
	Connected bool      `json:"connected"`
	Since     time.Time `json:"since"`
	Detail    string    `json:"detail,omitzero"` // the server, or why there is none
}

// NATSState records whether the bridge is connected. It logs changes only, so every
// failed attempt to connect may be reported.
func (m *Monitor) NATSState(connected bool, detail string) {
	m.mu.Lock()
	was := m.state.NATS
	now := NATSState{connected, was.Since, clip(detail, maxDetail)}
	if connected != was.Connected {
		now.Since = time.Now()
	}
	m.state.NATS = now
	m.mu.Unlock()

	m.natsDisconnects.Add(oneIf(was.Connected && !connected))
	switch {
	case now == was:
	case connected:
		m.record(slog.LevelInfo, Event{Message: "nats connected", Detail: detail})
	default:
		m.record(slog.LevelWarn, Event{Message: "nats disconnected", Detail: detail})
	}
}

// NATSError records an error of the broker or the client library. Its kind becomes a label.
func (m *Monitor) NATSError(kind, detail string) {
	m.natsErrors.WithLabelValues(kind).Inc()
	m.record(slog.LevelWarn, Event{Message: "nats error", Kind: kind, Detail: detail})
}

// WatchBotArmy makes the subjects' series, and says whom to ask how many requests
// Bot Army has yet to answer.
func (m *Monitor) WatchBotArmy(subjects []string, outstanding func() int) {
	for _, subject := range subjects {
		m.requests.WithLabelValues(subject, "answered")
		m.requests.WithLabelValues(subject, "failed")
	}
	m.collect(func(gauge gaugeFunc) {
		gauge("bot_army_requests_outstanding", "Requests that Bot Army has yet to answer.", float64(outstanding()), nil)
	})
}

// BotArmyState counts one request. fault is "" for a proper answer, a plain no included.
func (m *Monitor) BotArmyState(subject, fault string) {
	result := "answered"
	if fault != "" {
		result = "failed"
		// For the page alone: the log has the line of the call.
		m.remember(slog.LevelWarn, Event{Message: "bot army failed", Kind: subject, Detail: fault})
	}
	m.requests.WithLabelValues(subject, result).Inc()
}

// WriteUnknown counts a write as unknown until WriteSettled or WriteAbandoned.
func (m *Monitor) WriteUnknown(w outcome.Write, sent time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.unknownWrites[w] = sent.Round(0) // by the wall clock, so that time asleep counts
}

// WriteSettled records the true outcome of a write whose caller was told that it is unknown.
func (m *Monitor) WriteSettled(w outcome.Write, as outcome.Outcome, by outcome.Evidence) {
	m.settledLate.WithLabelValues(w.Tool, string(as)).Inc()
	m.endWrite(w, slog.LevelInfo, Event{Message: "write settled late", Outcome: as, By: by})
}

// WriteAbandoned records that the bridge has stopped looking for a write.
func (m *Monitor) WriteAbandoned(w outcome.Write) {
	m.abandoned.WithLabelValues(w.Tool).Inc()
	m.endWrite(w, slog.LevelWarn, Event{Message: "write stays unknown"})
}

func (m *Monitor) endWrite(w outcome.Write, level slog.Level, e Event) {
	m.mu.Lock()
	delete(m.unknownWrites, w)
	m.mu.Unlock()
	e.Tool = w.Tool
	e.Caller = w.Caller
	e.CorrelationID = w.CorrelationID
	m.record(level, e)
}
