package telemetry

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"aipibridge/internal/outcome"
	"aipibridge/internal/program"
)

// Status is the recent history at one moment. Every list is newest first, and
// none is longer than 50.
type Status struct {
	Now     time.Time `json:"now"`
	Started time.Time `json:"started"`
	Build   Build     `json:"build"`
	Program string    `json:"program"` // the name that was run

	NATS      NATSStatus        `json:"nats"`
	BotArmy   BotArmyStatus     `json:"bot_army"`
	Degraded  []DegradedPart    `json:"degraded"`
	Repairs   []Repair          `json:"repairs"`
	Reloads   map[string]Reload `json:"reloads"`
	LastPanic time.Time         `json:"last_panic,omitzero"`

	Faults    []string      `json:"faults"` // the outcomes that an operator should look into
	SlotWidth time.Duration `json:"slot_ms"`
	Tools     []ToolStatus  `json:"tools"`

	Calls    []CallEntry    `json:"calls"`
	Failures []CallEntry    `json:"failures"`
	Refusals []RefusalEntry `json:"refusals"`
	Clients  []ClientEntry  `json:"clients"`
	Contacts []Contact      `json:"contacts"`

	UnknownWrites     []UnknownWrite `json:"unknown_writes"`
	UnknownWriteCount int            `json:"unknown_write_count"`
	AbandonedWrites   []UnknownWrite `json:"abandoned_writes"`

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

// CallerStatus is a caller, with what it has done since start-up.
type CallerStatus struct {
	Name        string             `json:"name"`
	Tools       []string           `json:"tools"`
	Expires     time.Time          `json:"expires,omitzero"` // its last credential
	Credentials []CredentialStatus `json:"credentials"`
	LastCall    time.Time          `json:"last_call,omitzero"`
}

// CredentialStatus says when a credential was last accepted, if since start-up.
type CredentialStatus struct {
	Credential
	LastUsed time.Time `json:"last_used,omitzero"`
}

// Status copies the history, and adds the remedies.
func (r *Recorder) Status() Status {
	s, listStreams, outstanding := r.copyHistory()
	// Outside the lock, since their owners record events while they hold their own.
	s.Streams, s.BotArmy.Outstanding = listStreams(), outstanding()

	s.Streams, s.StreamCount = newest(s.Streams, func(s Stream) time.Time { return s.Opened })
	s.UnknownWrites, s.UnknownWriteCount = newest(s.UnknownWrites, func(w UnknownWrite) time.Time { return w.Sent })
	s.Contacts, _ = newest(s.Contacts, func(c Contact) time.Time { return c.At })
	s.BotArmy.Subjects, _ = newest(s.BotArmy.Subjects, func(s SubjectStatus) time.Time { return s.At })
	slices.SortFunc(s.Callers, func(a, b CallerStatus) int { return cmp.Compare(a.Name, b.Name) })
	s.Callers, s.CallerCount = newest(s.Callers, func(c CallerStatus) time.Time { return c.LastCall })

	for i := range s.Streams {
		s.Streams[i].Client = Shorten(s.Streams[i].Client)
	}
	for o := range outcome.Outcomes() {
		if o.Fault() {
			s.Faults = append(s.Faults, o.String())
		}
	}
	s.addRemedies()
	return s
}

// newest returns the first entries by time, and how many there were in all.
func newest[T any](entries []T, at func(T) time.Time) ([]T, int) {
	slices.SortStableFunc(entries, func(a, b T) int { return at(b).Compare(at(a)) })
	return entries[:min(len(entries), ringSize)], len(entries)
}

func (s *Status) addRemedies() {
	for _, calls := range [][]CallEntry{s.Calls, s.Failures} {
		for i, c := range calls {
			calls[i].Remedy = program.Commands(cmp.Or(c.SettledAs, &c.Outcome).Remedy())
		}
	}
	for i, refusal := range s.Refusals {
		s.Refusals[i].Remedy = program.Commands(refusal.Reason.Remedy())
	}
	for i, stream := range s.Streams {
		if stream.LastUsed.IsZero() {
			s.Streams[i].Remedy = program.Commands(stepRemedies[OpenedStream])
		}
	}
	for i, contact := range s.Contacts {
		s.Contacts[i].Remedy = program.Commands(stepRemedies[contact.Step])
	}
}

func (r *Recorder) copyHistory() (_ Status, listStreams func() []Stream, outstanding func() int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := Status{
		Now:             time.Now(),
		Started:         r.started,
		Build:           r.build,
		Program:         program.Name,
		NATS:            r.nats,
		Degraded:        slices.Clone(r.degraded),
		Repairs:         r.repairs.newestFirst(),
		Reloads:         maps.Clone(r.reloads),
		LastPanic:       r.lastPanic,
		SlotWidth:       slotWidth,
		Calls:           r.calls.newestFirst(),
		Failures:        r.failures.newestFirst(),
		Refusals:        slices.Clone(r.refusals),
		Clients:         r.clients.newestFirst(),
		AbandonedWrites: r.abandoned.newestFirst(),
	}
	for _, name := range r.toolNames {
		s.Tools = append(s.Tools, ToolStatus{Name: name, Slots: r.tools[name].chart.slots(s.Now.Sub(r.started))})
	}
	for _, subject := range r.subjects {
		if !subject.At.IsZero() {
			s.BotArmy.Subjects = append(s.BotArmy.Subjects, subject.SubjectStatus)
		}
	}
	for w, sent := range r.unknown {
		s.UnknownWrites = append(s.UnknownWrites, UnknownWrite{w, sent})
	}
	for name, stats := range r.callerStats {
		if contact := stats.contact; contact.Step != 0 {
			contact.Caller = name
			s.Contacts = append(s.Contacts, contact)
		}
	}
	for _, caller := range r.callers {
		s.Callers = append(s.Callers, r.callerStatus(caller))
	}
	return s, r.listStreams, r.outstanding
}

func (r *Recorder) callerStatus(c CallerInfo) CallerStatus {
	status := CallerStatus{Name: c.Name, Tools: c.Tools, Expires: c.lastExpiry()}
	for _, credential := range c.Credentials {
		status.Credentials = append(status.Credentials, CredentialStatus{credential, credential.Use.last()})
	}
	if stats := r.callerStats[c.Name]; stats != nil {
		status.LastCall = stats.lastCall
	}
	return status
}
