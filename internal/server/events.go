package server

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"aipibridge/internal/mcp"
	"aipibridge/internal/outcome"
	"aipibridge/internal/sseauth"
)

// What is kept for resuming: of one caller over all its sessions, and of all callers.
const (
	resumeWindow      = time.Minute
	maxKeptEvents     = 1024
	maxKeptBytes      = 2 << 20
	maxKeptBytesOfAll = 32 << 20
)

// An event is a piece of a stream.
type event struct {
	before, after string // its framing
	data          []byte // one line
	deliveries    []*outcome.Delivery

	// For resuming.
	session *session
	number  uint64
	at      time.Time
}

// event puts the id last, because some clients expect the data to follow the event's name.
func (s *session) event(name string, number uint64, data []byte) *event {
	after := "\nid: " + s.resumeKey + "." + strconv.FormatUint(number, 10) + "\n\n"
	return &event{before: "event: " + name + "\ndata: ", data: data, after: after, session: s, number: number, at: time.Now()}
}

// send returns once the message is written, or kept for a stream that resumes.
func (all *sessions) send(s *session, message mcp.Outgoing) {
	if st := all.enqueue(s, message); st != nil {
		all.flush(st)
	}
}

// enqueue makes the message the session's next event, and returns the stream that is to carry it.
func (all *sessions) enqueue(s *session, message mcp.Outgoing) *stream {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byID[s.id] != s {
		return nil
	}
	s.lastEvent++
	e := s.event("message", s.lastEvent, message.Text)
	e.deliveries = message.Deliveries
	// Kept even if the write succeeds, which it also does on a connection that has just died.
	all.keep(s.share, e)
	if s.stream != nil {
		s.stream.queue = append(s.stream.queue, e)
	}
	return s.stream
}

func (all *sessions) keep(sh *share, e *event) {
	sh.kept = append(sh.kept, e)
	sh.keptBytes += len(e.data)
	all.keptBytes += len(e.data)
	all.trim(sh, e.at, maxKeptBytes)
	if all.keptBytes > maxKeptBytesOfAll {
		// Each caller is cut to an equal part, so a quiet one loses nothing. The parts add up
		// to less than the limit, so that the next event does not need another trim.
		for _, sh := range all.shares {
			all.trim(sh, e.at, maxKeptBytesOfAll*3/4/len(all.shares))
		}
	}
}

// trim drops a caller's events, oldest first, that are too old or too many.
func (all *sessions) trim(sh *share, now time.Time, maxBytes int) {
	for len(sh.kept) > 0 {
		oldest := sh.kept[0]
		withinLimits := len(sh.kept) <= maxKeptEvents && sh.keptBytes <= maxBytes
		if withinLimits && now.Sub(oldest.at) <= resumeWindow {
			return
		}
		sh.keptBytes -= len(oldest.data)
		all.keptBytes -= len(oldest.data)
		sh.kept[0] = nil
		sh.kept = sh.kept[1:]
	}
}

// sessionToResume finds the session that sent this event to this credential, and the event's number.
func (sh *share) sessionToResume(lastEventID string, caller *sseauth.Caller) (*session, uint64) {
	key, number, _ := strings.Cut(lastEventID, ".")
	seen, err := strconv.ParseUint(number, 10, 64)
	if err != nil {
		return nil, 0
	}
	for _, s := range slices.Concat(sh.open, sh.resumable) {
		if s.resumeKey == key && s.caller.Credential == caller.Credential {
			return s, seen
		}
	}
	return nil, 0
}
