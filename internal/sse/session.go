package sse

import (
	"container/list"
	"strconv"
	"sync"
	"time"

	"aipibridge/internal/mcp"
	"aipibridge/internal/outcome"
)

// A Session is one client's conversation, and the mcp.Sink of its exchanges. It outlives
// its stream by resumeWindow, so that a client that comes back gets what it missed.
type Session struct {
	Protocol mcp.Session

	table     *Table
	group     *group
	id        string // in the endpoint's URL
	resumeKey string // in event ids; not the id, since URLs get logged

	caller   Caller
	stream   *stream    // nil while there is none
	list     *list.List // of its group; nil once it has ended
	place    *list.Element
	since    time.Time // when it joined that list
	lastUsed time.Time // zero until the client posts
	pending  int       // exchanges not yet answered
	sent     uint64    // the number of the last event
}

func (s *Session) moveTo(to *list.List) {
	if s.list != nil {
		s.list.Remove(s.place)
	}
	if s.list, s.place, s.since = to, nil, time.Now(); to != nil {
		s.place = to.PushBack(s)
	}
}

func (s *Session) eventID(number uint64) string {
	return s.resumeKey + "." + strconv.FormatUint(number, 10)
}

// Reserve claims room on the stream for one more answer. Release gives it back.
func (s *Session) Reserve() *outcome.Refusal {
	s.table.mu.Lock()
	defer s.table.mu.Unlock()
	switch {
	case s.stream == nil:
		return &outcome.Refusal{Reason: outcome.UnknownSession}
	case s.pending >= s.caller.Meter.Limits().Calls+mcp.Backlog:
		return &outcome.Refusal{Reason: outcome.StreamBacklog, RetryAfter: time.Second}
	}
	s.pending, s.lastUsed = s.pending+1, time.Now()
	s.list.MoveToBack(s.place)
	return nil
}

// Release gives back what Reserve claimed.
func (s *Session) Release() {
	s.table.mu.Lock()
	defer s.table.mu.Unlock()
	s.pending--
}

// Notify sends a notification.
func (s *Session) Notify(message []byte) { s.Respond(message, nil) }

// Respond returns once the message is written, or kept for a stream that resumes.
func (s *Session) Respond(message []byte, delivered func()) {
	if delivered != nil {
		delivered = sync.OnceFunc(delivered) // a resumed stream may carry the event again
	}
	s.table.mu.Lock()
	defer s.table.mu.Unlock()
	if s.list == nil {
		return
	}
	s.sent++
	const framing = 80
	text := AppendEvent(make([]byte, 0, len(message)+framing), "message", message, s.eventID(s.sent))
	// Kept even if the write succeeds, which it also does on a connection that has just died.
	s.table.keep(event{session: s, number: s.sent, at: time.Now(), text: text, delivered: delivered})
	if st := s.stream; st != nil {
		st.enqueue(text, delivered)
		s.table.flush(st)
	}
}
