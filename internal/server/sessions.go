package server

import (
	"cmp"
	"crypto/rand"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"aipibridge/internal/mcp"
	"aipibridge/internal/monitor"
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
	protocol   mcp.Session
	id         string // in the endpoint's URL
	resumeKey  string // in event ids; not the id, since URLs get logged
	share      *share
	unanswered atomic.Int64 // messages whose answer is not yet written

	caller    *sseauth.Caller
	stream    *stream   // nil while there is none
	lastUsed  time.Time // of the last message, or when the stream opened or ended
	lastEvent uint64
}

// A share is what one caller holds. Each list has at most its MAX_SESSIONS.
type share struct {
	open      []*session // with a stream
	resumable []*session // without one, oldest first
	kept      []*event   // oldest first
	keptBytes int
}

// sessions holds every session. Its mutex also guards them, their shares and their streams'
// queues, and is never held during I/O. A method that does not lock it expects it to be held.
type sessions struct {
	heartbeat  time.Duration
	maxStreams int // of all callers together; as many sessions again may wait to be resumed
	newID      func(credential [32]byte) string
	monitor    *monitor.Monitor
	readers    sync.WaitGroup // one goroutine for each stream

	mu        sync.Mutex
	byID      map[string]*session
	shares    map[string]*share // by caller's name
	streams   int
	keptBytes int
}

func newSessions(heartbeat time.Duration, maxStreams int, m *monitor.Monitor) *sessions {
	return &sessions{
		heartbeat: heartbeat, maxStreams: maxStreams, monitor: m,
		newID:  func([32]byte) string { return rand.Text() },
		byID:   map[string]*session{},
		shares: map[string]*share{},
	}
}

// open gives a stream its session, and queues its first events.
func (all *sessions) open(st *stream, caller *sseauth.Caller, client netip.Addr, lastEventID, endpoint string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	sh := all.shares[caller.Name]
	if sh == nil {
		sh = new(share)
		all.shares[caller.Name] = sh
	}
	s, seen := sh.sessionToResume(lastEventID, caller)
	resumed := s != nil
	if resumed {
		all.remove(s, replaced) // the client has given up on the old stream, which may not have failed yet
	} else {
		s = &session{id: all.newID(caller.Credential), resumeKey: rand.Text(), share: sh}
	}
	all.makeRoom(sh, caller.Meter.Limits().Sessions)

	s.caller = caller
	s.stream = st
	s.lastUsed = time.Now()
	all.byID[s.id] = s
	sh.open = append(sh.open, s)
	all.streams++
	all.monitor.StreamOpened(caller.Name, client, resumed)

	st.session = s
	st.queue = append(st.queue, s.event("endpoint", seen, []byte(endpoint+s.id)))
	for _, e := range sh.kept {
		if e.session == s && e.number > seen {
			st.queue = append(st.queue, e)
		}
	}
	st.heartbeat = time.AfterFunc(all.heartbeat, func() { all.sendHeartbeat(st) })
	all.readers.Go(func() { all.awaitEnd(st) })
}

// makeRoom evicts streams until the caller may open one. When all callers together
// hold too many, the one with the most gives way.
func (all *sessions) makeRoom(own *share, limit int) {
	for len(own.open) >= limit {
		all.remove(own.idlest(), evicted)
	}
	if all.streams < all.maxStreams {
		return
	}
	largest := own
	for _, sh := range all.shares {
		if len(sh.open) > len(largest.open) {
			largest = sh
		}
	}
	all.remove(largest.idlest(), evicted)
}

// idlest prefers a session that has no call running.
func (sh *share) idlest() *session {
	return slices.MinFunc(sh.open, func(x, y *session) int {
		return cmp.Or(x.protocol.Running()-y.protocol.Running(), x.lastUsed.Compare(y.lastUsed))
	})
}

// find returns this caller's session, if it has a stream, and whoever opened that stream. It counts as a use.
func (all *sessions) find(id, callerName string) (*session, *sseauth.Caller) {
	all.mu.Lock()
	defer all.mu.Unlock()
	s := all.byID[id]
	if s == nil || s.stream == nil || s.caller.Name != callerName {
		return nil, nil
	}
	s.lastUsed = time.Now()
	return s, s.caller
}

// endStream takes a session's stream away, if it has one. awaitEnd then closes the connection.
func (all *sessions) endStream(s *session, reason string) {
	if s.stream == nil {
		return
	}
	s.stream.stop()
	s.stream = nil
	s.share.open = without(s.share.open, s)
	all.streams--
	all.monitor.StreamClosed(reason)
}

// suspend ends a stream, and keeps its session for the client to resume.
func (all *sessions) suspend(st *stream, reason string) {
	if !st.isOpen() {
		return
	}
	s := st.session
	all.endStream(s, reason)
	s.lastUsed = time.Now()
	sh := s.share
	sh.resumable = append(sh.resumable, s)
	if len(sh.resumable) > s.caller.Meter.Limits().Sessions || len(all.byID)-all.streams > all.maxStreams {
		all.remove(sh.resumable[0], "")
	}
}

// remove forgets a session, and ends its stream for this reason.
func (all *sessions) remove(s *session, reason string) {
	all.endStream(s, reason)
	s.share.resumable = without(s.share.resumable, s)
	delete(all.byID, s.id)
}

func without(list []*session, s *session) []*session {
	return slices.DeleteFunc(list, func(other *session) bool { return other == s })
}

// expire closes the streams of revoked and expired credentials, and drops what is too old to resume.
func (all *sessions) expire(now time.Time) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, s := range all.byID {
		switch {
		case s.stream == nil && now.Sub(s.lastUsed) > resumeWindow:
			all.remove(s, "")
		case s.stream != nil && !s.caller.Live(now):
			// A client whose access token has expired comes back with a new one.
			all.suspend(s.stream, credentialEnded)
		}
	}
	for name, sh := range all.shares {
		all.trim(sh, now, maxKeptBytes)
		if len(sh.open)+len(sh.resumable)+len(sh.kept) == 0 {
			delete(all.shares, name)
		}
	}
}

// close ends every session, and returns when their streams are closed.
func (all *sessions) close() {
	all.mu.Lock()
	for _, s := range all.byID {
		all.remove(s, shutdown)
	}
	all.mu.Unlock()
	all.readers.Wait()
}
