package monitor

import (
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"aipibridge/internal/outcome"
)

// An Event is a line of the log that the status page shows too. It holds no credential,
// no argument and no result.
type Event struct {
	Message string          `json:"msg"`
	Tool    string          `json:"tool,omitzero"`
	Outcome outcome.Outcome `json:"outcome,omitzero"`
	Reason  outcome.Reason  `json:"reason,omitzero"`
	Kind    string          `json:"kind,omitzero"`
	Part    Part            `json:"part,omitzero"`

	Caller        string `json:"caller,omitzero"`
	Transport     string `json:"transport,omitzero"`
	CorrelationID string `json:"correlation_id,omitzero"`
	*Timing
	Repeat   bool             `json:"repeat,omitzero"`
	RepeatOf string           `json:"repeat_of,omitzero"` // the correlation id of the call that sent an unknown write
	By       outcome.Evidence `json:"by,omitzero"`

	Status  int    `json:"status,omitzero"`
	Route   string `json:"route,omitzero"` // never the request's own path, which may hold a secret
	Client  string `json:"client,omitzero"`
	Resumed *bool  `json:"resumed,omitzero"`
	Routine bool   `json:"routine,omitzero"` // a refusal that working clients and browsers cause too

	Revision      string `json:"revision,omitzero"`
	ClientName    string `json:"client_name,omitzero"`
	ClientVersion string `json:"client_version,omitzero"`

	Detail string `json:"detail,omitzero"`
	Code   string `json:"code,omitzero"`
	In     string `json:"in,omitzero"`
	Error  string `json:"error,omitzero"`
	Stack  string `json:"stack,omitzero"`
}

// Timing is how long a call took, in all and waiting for Bot Army.
type Timing struct {
	Micros        int64 `json:"duration_us"`
	BackendMicros int64 `json:"backend_us"` // 0 if nothing was sent
}

// An Entry is an event at a time.
type Entry struct {
	Time  time.Time `json:"time"`
	Level string    `json:"level"`
	Event
	Suppressed int64 `json:"suppressed,omitzero"` // in the log: lines of this kind left out since the last one

	// On the page.
	Earlier int    `json:"earlier,omitzero"` // identical events that this one has replaced
	Remedy  string `json:"remedy,omitzero"`
}

// Events of one kind share their limits, so that a scanner's flood of 404s can neither
// hide a vendor's one 401 nor push it off the page.
type kind struct {
	message, detail string
	outcome         outcome.Outcome
	reason          outcome.Reason
}

// A history is what is kept of one kind.
type history struct {
	recent     []*Entry // oldest first
	lines      *rate.Limiter
	suppressed atomic.Int64 // lines left out since the last one
}

const (
	maxRecent       = 500
	maxRecentOfKind = 50
	lineBurst       = 20 // lines of one kind at once, and then one a second
)

// record shows an event on the page, and logs it. An event of a call is always logged, since its
// caller's rate bounds it. Strangers can cause the others, so they keep to the limit of their kind.
func (m *Monitor) record(level slog.Level, e Event) {
	entry, h := m.remember(level, e)
	if e.CorrelationID != "" {
		m.output.enqueue(entry)
		return
	}
	allowed := h.lines.Allow()
	if !allowed {
		h.suppressed.Add(1)
		m.suppressedLines.WithLabelValues(e.Message).Inc()
		return
	}
	m.output.enqueue(&Entry{Time: entry.Time, Level: entry.Level, Event: entry.Event, Suppressed: h.suppressed.Swap(0)})
}

// remember adds an event to its history, in place of an identical one or of the oldest.
func (m *Monitor) remember(level slog.Level, e Event) (*Entry, *history) {
	e.Detail = clip(e.Detail, maxDetail)
	k := kind{e.Message, e.Kind, e.Outcome, e.Reason}
	m.mu.Lock()
	defer m.mu.Unlock()
	h := m.histories[k]
	if h == nil {
		h = &history{lines: rate.NewLimiter(1, lineBurst)}
		m.histories[k] = h
	}
	entry := &Entry{Time: time.Now(), Level: level.String(), Event: e}
	if e.Timing == nil { // no two calls are alike
		if i := slices.IndexFunc(h.recent, func(old *Entry) bool { return old.Event == e }); i >= 0 {
			entry.Earlier = h.recent[i].Earlier + 1
			h.recent = slices.Delete(h.recent, i, i+1)
		}
	}
	if len(h.recent) == maxRecentOfKind {
		h.recent = h.recent[1:]
	}
	h.recent = append(h.recent, entry)
	return entry, h
}

// recentEvents returns those for the page, newest first. The mutex must be held.
func (m *Monitor) recentEvents() (all []Entry) {
	for _, h := range m.histories {
		for _, entry := range h.recent {
			shown := *entry
			shown.Stack = ""
			shown.Remedy = entry.Outcome.Remedy() + entry.Reason.Remedy()
			all = append(all, shown)
		}
	}
	slices.SortFunc(all, func(a, b Entry) int { return b.Time.Compare(a.Time) })
	return all[:min(len(all), maxRecent)]
}
