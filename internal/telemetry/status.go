package telemetry

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"aipibridge/internal/outcome"
)

// Status is the recent history at one moment. Every list is newest first, and
// none is longer than 50.
type Status struct {
	Now       time.Time         `json:"now"`
	Started   time.Time         `json:"started"`
	Build     Build             `json:"build"`
	NATS      NATSStatus        `json:"nats"`
	Reloads   map[string]Reload `json:"reloads"`
	Faults    []string          `json:"faults"` // the outcomes that an operator should look into
	SlotWidth time.Duration     `json:"slot_ms"`
	Tools     []ToolStatus      `json:"tools"`

	Calls    []CallEntry    `json:"calls"`
	Failures []CallEntry    `json:"failures"`
	Refusals []RefusalEntry `json:"refusals"`
	Clients  []ClientEntry  `json:"clients"`

	Streams     []Stream       `json:"streams"`
	StreamCount int            `json:"stream_count"`
	Callers     []CallerStatus `json:"callers"`
	CallerCount int            `json:"caller_count"`
}

// ToolStatus is one tool's chart.
type ToolStatus struct {
	Name  string `json:"name"`
	Slots []Slot `json:"slots"`
}

// A CallEntry is a call in the history.
type CallEntry struct {
	At time.Time `json:"at"`
	Call
	SettledAs string `json:"settled_as,omitzero"` // what a late reply said
}

// A RefusalEntry stands for Count identical refusals, of which the last came At.
type RefusalEntry struct {
	At    time.Time `json:"at"`
	Count int       `json:"count"`
	Refusal
}

// A ClientEntry stands for Count identical handshakes, of which the last came At.
type ClientEntry struct {
	At    time.Time `json:"at"`
	Count int       `json:"count"`
	Client
}

// CallerStatus says when a caller last called, if that is known.
type CallerStatus struct {
	CallerInfo
	LastCall time.Time `json:"last_call,omitzero"`
}

// Status copies the history.
func (r *Recorder) Status() Status {
	s, listStreams := r.copyHistory()
	for o := range outcome.Outcomes() {
		if o.Fault() {
			s.Faults = append(s.Faults, o.String())
		}
	}

	// Outside the lock, since the streams' owner records events while it holds its own.
	streams := listStreams()
	slices.SortFunc(streams, func(a, b Stream) int { return b.Opened.Compare(a.Opened) })
	s.Streams, s.StreamCount = streams[:min(len(streams), ringSize)], len(streams)
	for i := range s.Streams {
		s.Streams[i].Client = clip(s.Streams[i].Client, maxName)
	}

	slices.SortFunc(s.Callers, func(a, b CallerStatus) int {
		return cmp.Or(b.LastCall.Compare(a.LastCall), cmp.Compare(a.Name, b.Name))
	})
	s.Callers, s.CallerCount = s.Callers[:min(len(s.Callers), ringSize)], len(s.Callers)
	return s
}

func (r *Recorder) copyHistory() (Status, func() []Stream) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := Status{
		Now:       time.Now(),
		Started:   r.started,
		Build:     r.build,
		NATS:      r.nats,
		Reloads:   maps.Clone(r.reloads),
		SlotWidth: slotWidth,
		Calls:     r.calls.newestFirst(),
		Failures:  r.failures.newestFirst(),
		Refusals:  r.refusals.newestFirst(),
		Clients:   r.clients.newestFirst(),
		Callers:   make([]CallerStatus, len(r.callers)),
	}
	for _, name := range r.toolNames {
		s.Tools = append(s.Tools, ToolStatus{Name: name, Slots: r.tools[name].chart.slots(s.Now.Sub(r.started))})
	}
	for i, caller := range r.callers {
		s.Callers[i].CallerInfo = caller
		if a := r.accounts[caller.Name]; a != nil {
			s.Callers[i].LastCall = a.lastCall
		}
	}
	return s, r.listStreams
}
