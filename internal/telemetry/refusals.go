package telemetry

import (
	"net/netip"
	"slices"
	"time"

	"aipibridge/internal/outcome"
)

// A Refusal is a request that was turned away before any tool ran.
type Refusal struct {
	Reason  outcome.Reason `json:"reason"`
	Caller  string         `json:"caller,omitzero"`
	Detail  string         `json:"detail,omitzero"`
	Routine bool           `json:"routine,omitzero"` // working clients and browsers cause it too

	// Of an HTTP refusal.
	Status      int        `json:"status,omitzero"`
	Route       string     `json:"route,omitzero"` // never the request's own path, which may hold a secret
	Client      netip.Addr `json:"client,omitzero"`
	ClaimsCheck bool       `json:"-"` // its User-Agent is CheckClient, which anyone can send

	// Of a JSON-RPC error.
	Transport string `json:"transport,omitzero"`
}

// A RefusalEntry stands for Count identical refusals, of which the last came At.
type RefusalEntry struct {
	At    time.Time `json:"at"`
	Count int       `json:"count"`
	Refusal
	Remedy string `json:"remedy"`

	previous time.Time // when the one before the last came
}

// Refused counts every refusal, and logs as many as the reason's allowance permits.
func (r *Recorder) Refused(refusal Refusal) {
	r.metrics.refusals.WithLabelValues(refusal.Reason.String()).Inc()
	refusal.Route, refusal.Detail = clip(refusal.Route, maxName), clip(refusal.Detail, maxDetail)
	// Many clients ask every server for methods that it lacks, and carry on.
	refusal.Routine = refusal.Routine || refusal.Reason == outcome.UnknownMethod

	r.mu.Lock()
	r.refusals.add(refusal)
	if refusal.Reason == outcome.UnknownTool { // its client has come all the way
		r.caller(refusal.Caller).callTool(refusal.Transport, time.Now())
	}
	r.mu.Unlock()

	if log := r.throttled("refused", refusal.Reason.String()); log != nil {
		attrs := []any{"reason", refusal.Reason.String()}
		if refusal.Status != 0 {
			attrs = append(attrs, "status", refusal.Status)
		}
		if refusal.Client.IsValid() {
			attrs = append(attrs, "client", refusal.Client.String())
		}
		log.Info("refused", append(attrs, optional("caller", refusal.Caller), optional("route", refusal.Route),
			optional("transport", refusal.Transport), optional("detail", refusal.Detail))...)
	}
}

// A refusalHistory is newest first. When it is full, the commonest reason loses its
// oldest entry, so that a scanner's 404s cannot push out a vendor's one 401.
type refusalHistory []RefusalEntry

func (h *refusalHistory) add(refusal Refusal) {
	entry := RefusalEntry{At: time.Now(), Count: 1, Refusal: refusal}
	if i := slices.IndexFunc(*h, func(e RefusalEntry) bool { return e.Refusal == refusal }); i >= 0 {
		entry.Count, entry.previous = (*h)[i].Count+1, (*h)[i].At
		*h = slices.Delete(*h, i, i+1)
	} else if len(*h) == ringSize {
		i = h.oldestOfCommonest()
		*h = slices.Delete(*h, i, i+1)
	}
	*h = slices.Insert(*h, 0, entry)
}

func (h refusalHistory) oldestOfCommonest() (oldest int) {
	var counts [256]int // by reason
	for i := range h {
		if counts[h[i].Reason]++; counts[h[i].Reason] >= counts[h[oldest].Reason] {
			oldest = i
		}
	}
	return oldest
}

// checkTime is the longest that `bridge check` is expected to run.
const checkTime = time.Minute

// excuseCheck takes back the requests with no credential that a check has just sent
// on purpose: one for each route, however many claim to be.
func (h *refusalHistory) excuseCheck() {
	var excused []string
	for i := range *h {
		e := &(*h)[i]
		if e.ClaimsCheck && e.Reason == outcome.MissingToken && time.Since(e.At) < checkTime && !slices.Contains(excused, e.Route) {
			e.Count, e.At = e.Count-1, e.previous
			excused = append(excused, e.Route)
		}
	}
	*h = slices.DeleteFunc(*h, func(e RefusalEntry) bool { return e.Count == 0 })
	slices.SortStableFunc(*h, func(a, b RefusalEntry) int { return b.At.Compare(a.At) })
}
