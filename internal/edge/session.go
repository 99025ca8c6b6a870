package edge

import (
	"container/list"
	"errors"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"aipibridge/internal/mcp"
	"aipibridge/internal/sseauth"
)

// A session is one client's conversation over SSE. It outlives its stream by
// resumeWindow, so that a client that comes back gets what it missed.
type session struct {
	id         string // in the endpoint's URL
	resumeKey  string // in event ids; not the id, since URLs get logged
	credential [32]byte
	owner      *owner
	table      *sessions
	protocol   mcp.Session

	caller   atomic.Pointer[sseauth.Caller] // who opened the stream
	stream   atomic.Pointer[stream]         // nil while there is none; changed under table.mu
	pending  atomic.Int32                   // exchanges not yet answered
	lastUsed atomic.Int64                   // Unix nanoseconds

	writing sync.Mutex // keeps events whole and in order; taken before table.mu
	sent    uint64     // the number of the last event

	// Guarded by table.mu.
	since time.Time // of the stream, or of being without one
	queue *list.List
	place *list.Element
}

func (s *session) eventID(number uint64) string {
	return s.resumeKey + "." + strconv.FormatUint(number, 10)
}

// attach gives the session the stream that open returns, and sends on it the events after seen.
func (s *session) attach(caller *sseauth.Caller, seen uint64, open func(eventID string) *stream) {
	// The client has given up on the old stream, which may not have failed yet.
	s.table.detach(s, s.stream.Load(), "resumed")
	s.writing.Lock()
	defer s.writing.Unlock()
	st := open(s.eventID(seen))
	if st == nil {
		return
	}
	s.caller.Store(caller)
	if !s.table.attach(s, st) {
		st.conn.Close()
		return
	}
	if s.sent > seen {
		for _, e := range s.owner.retained.after(s, seen) {
			s.deliver(e)
		}
	}
}

// hold is a stream's one goroutine. It sleeps until either side ends the stream.
func (s *session) hold(st *stream) {
	defer s.table.open.Done()
	hungUp := st.awaitEnd()
	s.table.detach(s, st, "client_left")
	st.close(!hungUp)
}

// reserve claims room on the stream for one more answer. release gives it back.
func (s *session) reserve() *refusal {
	if s.stream.Load() == nil && !s.isAttaching() {
		return &noSession
	}
	s.lastUsed.Store(time.Now().UnixNano())
	if int(s.pending.Add(1)) > s.caller.Load().Meter.Limits().Calls+mcp.Backlog {
		s.release()
		return &streamBehind
	}
	return nil
}

// isAttaching waits for a stream whose endpoint event has just gone out: a quick
// client's first message can arrive before the stream is in place.
func (s *session) isAttaching() bool {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.stream.Load() != nil
}

func (s *session) release() { s.pending.Add(-1) }

func (s *session) Notify(message []byte) { s.Respond(message, nil) }

func (s *session) Respond(message []byte, delivered func()) {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.sent++
	const framing = 80
	e := event{session: s, number: s.sent, delivered: delivered}
	e.text = appendEvent(make([]byte, 0, len(message)+framing), "message", message, s.eventID(s.sent))
	// Kept even if the write succeeds, which it also does on a connection that has just died.
	s.owner.retained.add(e)
	s.deliver(e)
}

func (s *session) deliver(e event) {
	if st := s.stream.Load(); st != nil {
		if e.delivered != nil {
			e.delivered()
		}
		s.write(st, e.text)
	}
}

// beat is a comment, because clients take any data for a message.
func (s *session) beat(st *stream) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.stream.Load() == st {
		s.write(st, []byte(": heartbeat\n\n"))
		st.heartbeat.Reset(s.table.heartbeat)
	}
}

func (s *session) write(st *stream, text []byte) {
	if err := st.write(text); errors.Is(err, os.ErrDeadlineExceeded) {
		s.table.detach(s, st, "stalled")
	} else if err != nil {
		s.table.detach(s, st, "client_left")
	}
}
