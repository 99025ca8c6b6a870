package monitor

import (
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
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

	limit *kindLimit // the same for all entries of a kind
}

// Events of one kind share their limits, so that a scanner's flood of 404s can neither
// hide a vendor's one 401 nor push it off the page.
type kind struct {
	message, detail string
	outcome         outcome.Outcome
	reason          outcome.Reason
}

type kindLimit struct {
	lines      *rate.Limiter
	suppressed atomic.Int64 // lines left out since the last one
}

const (
	maxRecent       = 500
	maxRecentOfKind = 50
	lineBurst       = 20 // lines of one kind at once, and then one a second
)

// record logs an event whose volume a caller's rate already bounds.
func (m *Monitor) record(level slog.Level, e Event) { m.write(m.remember(level, e)) }

// recordLimited logs an event that strangers can cause, within the limit of its kind.
func (m *Monitor) recordLimited(level slog.Level, e Event) {
	line := *m.remember(level, e)
	if !line.limit.lines.Allow() {
		line.limit.suppressed.Add(1)
		m.metrics.suppressed.WithLabelValues(e.Message).Inc()
		return
	}
	line.Suppressed = line.limit.suppressed.Swap(0)
	line.Earlier = 0
	m.write(&line)
}

func (m *Monitor) write(line *Entry) {
	text, _ := json.Marshal(line, jsonFormat) // texts and numbers always encode
	m.output.enqueue(append(text, '\n'))
}

// remember adds an event to the recent ones. It takes the place of an identical one, or of the oldest of a full kind.
func (m *Monitor) remember(level slog.Level, e Event) *Entry {
	e.Detail = clip(e.Detail, maxDetail)
	k := kind{e.Message, e.Kind, e.Outcome, e.Reason}
	m.mu.Lock()
	defer m.mu.Unlock()
	entry := &Entry{Time: time.Now(), Level: level.String(), Event: e, limit: m.limits[k]}
	if entry.limit == nil {
		entry.limit = &kindLimit{lines: rate.NewLimiter(1, lineBurst)}
		m.limits[k] = entry.limit
	}
	ofKind := 0
	for i, old := range m.recent {
		if old.limit != entry.limit {
			continue
		}
		ofKind++
		// No two calls are alike, and comparing them would cost each call its time.
		identical := e.Timing == nil && old.Event == e
		if identical {
			entry.Earlier = old.Earlier + 1
		}
		if identical || ofKind == maxRecentOfKind {
			m.recent = slices.Delete(m.recent, i, i+1)
			break
		}
	}
	m.recent = slices.Insert(m.recent[:min(len(m.recent), maxRecent-1)], 0, entry)
	return entry
}
