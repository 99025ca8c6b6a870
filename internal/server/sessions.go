package server

import (
	"context"
	"crypto/rand"
	"net/netip"
	"slices"
	"sync"
	"time"

	"aipibridge/internal/mcp"
	"aipibridge/internal/monitor"
	"aipibridge/internal/outcome"
	"aipibridge/internal/sseauth"
)

// Why a stream ended, as the metric labels it.
const (
	clientLeft      = "client_left"
	stalled         = "stalled"
	replaced        = "resumed"
	evicted         = "evicted"
	credentialEnded = "credential_ended"
	shutdown        = "shutdown"
)

// A session is one client's conversation over SSE. It outlives its stream by
// resumeWindow, so that a client that comes back gets what it missed.
type session struct {
	protocol  mcp.Session
	id        string // in the endpoint's URL
	resumeKey string // in event ids; not the id, since URLs get logged
	account   *account

	caller     *sseauth.Caller
	stream     *stream   // nil while there is none
	lastUsed   time.Time // of the last message, or when the stream opened or ended
	unanswered int
	lastEvent  uint64
}

// An account is what one caller holds. Each list has at most its MAX_SESSIONS.
type account struct {
	open      []*session // with a stream
	resumable []*session // without one, oldest first
	kept      []event    // oldest first
	keptBytes int
}

// sessions holds every session. Its mutex guards them too, and is never held during I/O.
type sessions struct {
	heartbeat  time.Duration
	maxStreams int // of all callers together; as many sessions again may wait to be resumed
	newID      func(credential [32]byte) string
	monitor    *monitor.Monitor
	readers    sync.WaitGroup // one goroutine for each stream

	mu        sync.Mutex
	byID      map[string]*session
	accounts  map[string]*account // by caller's name
	streams   int
	keptBytes int
	closed    bool
}

func newSessions(heartbeat time.Duration, maxStreams int, m *monitor.Monitor) *sessions {
	return &sessions{
		heartbeat: heartbeat, maxStreams: maxStreams, monitor: m,
		newID:    func([32]byte) string { return rand.Text() },
		byID:     map[string]*session{},
		accounts: map[string]*account{},
	}
}

// open gives a stream its session, and queues its first events.
func (t *sessions) open(st *stream, caller *sseauth.Caller, client netip.Addr, lastEventID, endpoint string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		st.close()
		return
	}
	a := t.accounts[caller.Name]
	if a == nil {
		a = new(account)
		t.accounts[caller.Name] = a
	}
	s, seen := a.sessionToResume(lastEventID, caller)
	resumed := s != nil
	if resumed {
		t.remove(s, replaced) // the client has given up on the old stream, which may not have failed yet
	} else {
		s = &session{id: t.newID(caller.Credential), resumeKey: rand.Text(), account: a}
	}
	t.makeRoom(a, caller.Meter.Limits().Sessions)

	s.caller = caller
	s.stream = st
	s.lastUsed = time.Now()
	t.byID[s.id] = s
	a.open = append(a.open, s)
	t.streams++
	t.monitor.StreamOpened(caller.Name, client, resumed)

	st.session = s
	st.queue = append(st.queue, event{text: frameEvent("endpoint", []byte(endpoint+s.id), s.eventID(seen))})
	st.queue = append(st.queue, s.eventsAfter(seen)...)
	st.heartbeat = time.AfterFunc(t.heartbeat, func() { t.sendHeartbeat(st) })
	t.readers.Go(func() { t.awaitEnd(st) })
}

// makeRoom evicts streams until the caller may open one. When all callers together
// hold too many, the one with the most gives way.
func (t *sessions) makeRoom(own *account, limit int) {
	for len(own.open) >= limit {
		t.remove(own.idlest(), evicted)
	}
	if t.streams < t.maxStreams {
		return
	}
	largest := own
	for _, a := range t.accounts {
		if len(a.open) > len(largest.open) {
			largest = a
		}
	}
	t.remove(largest.idlest(), evicted)
}

// idlest prefers a session that waits for no answer.
func (a *account) idlest() *session {
	return slices.MinFunc(a.open, func(x, y *session) int {
		if x.unanswered != y.unanswered {
			return x.unanswered - y.unanswered
		}
		return x.lastUsed.Compare(y.lastUsed)
	})
}

// find returns the session with this id, or nil, and the caller that it belongs to.
func (t *sessions) find(id string) (*session, *sseauth.Caller) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.byID[id]; s != nil {
		return s, s.caller
	}
	return nil, nil
}

// reserve claims room on the stream for one more answer, until release.
func (t *sessions) reserve(s *session) *outcome.Refusal {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case s.stream == nil:
		return &outcome.Refusal{Reason: outcome.UnknownSession}
	case s.unanswered >= s.caller.Meter.Limits().Calls+mcp.MaxUnread:
		return &outcome.Refusal{Reason: outcome.StreamBacklog, RetryAfter: time.Second}
	}
	s.unanswered++
	s.lastUsed = time.Now()
	return nil
}

func (t *sessions) release(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s.unanswered--
}

// endStream takes a session's stream away, if it has one. awaitEnd then closes the connection.
func (t *sessions) endStream(s *session, reason string) {
	if s.stream == nil {
		return
	}
	s.stream.stop()
	s.stream = nil
	s.account.open = without(s.account.open, s)
	t.streams--
	t.monitor.StreamClosed(reason)
}

// suspend ends a stream, and keeps its session for the client to resume.
func (t *sessions) suspend(st *stream, reason string) {
	if !st.isOpen() {
		return
	}
	s := st.session
	t.endStream(s, reason)
	s.lastUsed = time.Now()
	a := s.account
	a.resumable = append(a.resumable, s)
	if len(a.resumable) > s.caller.Meter.Limits().Sessions || len(t.byID)-t.streams > t.maxStreams {
		t.remove(a.resumable[0], "")
	}
}

// remove forgets a session, and ends its stream for this reason.
func (t *sessions) remove(s *session, reason string) {
	t.endStream(s, reason)
	s.account.resumable = without(s.account.resumable, s)
	delete(t.byID, s.id)
}

func without(list []*session, s *session) []*session {
	return slices.DeleteFunc(list, func(other *session) bool { return other == s })
}

// expireUntil closes the streams of revoked and expired credentials, and drops what is
// too old to resume, until ctx ends.
func (t *sessions) expireUntil(ctx context.Context) {
	ticks := time.Tick(time.Second / 2)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			t.expire(time.Now())
		}
	}
}

func (t *sessions) expire(now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.byID {
		switch {
		case s.stream == nil && now.Sub(s.lastUsed) > resumeWindow:
			t.remove(s, "")
		case s.stream != nil && !s.caller.Live(now):
			// A client whose access token has expired comes back with a new one.
			t.suspend(s.stream, credentialEnded)
		}
	}
	for name, a := range t.accounts {
		t.trim(a, now, maxKeptBytes)
		if len(a.open)+len(a.resumable)+len(a.kept) == 0 {
			delete(t.accounts, name)
		}
	}
}

// close ends every session, and returns when their streams are closed.
func (t *sessions) close() {
	t.mu.Lock()
	t.closed = true
	for _, s := range t.byID {
		t.remove(s, shutdown)
	}
	t.mu.Unlock()
	t.readers.Wait()
}
