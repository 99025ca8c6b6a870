package edge

import (
	"container/list"
	"context"
	"crypto/rand"
	"strconv"
	"strings"
	"sync"
	"time"

	"aipibridge/internal/sseauth"
	"aipibridge/internal/telemetry"
)

const (
	resumeWindow  = time.Minute
	sweepInterval = 500 * time.Millisecond
)

// sessions is the table of SSE sessions. Nothing is written to a socket under its lock.
type sessions struct {
	recorder  *telemetry.Recorder
	heartbeat time.Duration
	open      sync.WaitGroup // the streams' goroutines

	mu     sync.RWMutex
	byID   map[string]*session
	byKey  map[string]*session
	owners map[string]*owner
}

// An owner is one caller's share of the table. Each queue holds at most its MAX_SESSIONS.
type owner struct {
	name               string
	attached, detached list.List // oldest first
	retained           retention
}

func newSessions(recorder *telemetry.Recorder, heartbeat time.Duration) *sessions {
	return &sessions{recorder: recorder, heartbeat: heartbeat,
		byID: map[string]*session{}, byKey: map[string]*session{}, owners: map[string]*owner{}}
}

func (t *sessions) find(id string) *session {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.byID[id]
}

// create returns a session that has no stream yet.
func (t *sessions) create(id string, caller *sseauth.Caller) *session {
	s := &session{id: id, resumeKey: rand.Text(), credential: caller.Credential, table: t}
	s.caller.Store(caller)
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.owner = t.owners[caller.Name]; s.owner == nil {
		s.owner = &owner{name: caller.Name}
		t.owners[caller.Name] = s.owner
	}
	t.byID[s.id], t.byKey[s.resumeKey] = s, s
	s.moveTo(&s.owner.detached)
	return s
}

// resume finds the caller's session that sent this event, and the event's number.
func (t *sessions) resume(lastEventID string, caller *sseauth.Caller) (*session, uint64) {
	key, number, _ := strings.Cut(lastEventID, ".")
	seen, err := strconv.ParseUint(number, 10, 64)
	t.mu.RLock()
	defer t.mu.RUnlock()
	if s := t.byKey[key]; err == nil && s != nil && s.credential == caller.Credential && s.owner.name == caller.Name {
		return s, seen
	}
	return nil, 0
}

// attach makes st the session's stream, and closes the caller's longest-idle one if that is one too many.
func (t *sessions) attach(s *session, st *stream) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.queue == nil {
		return false
	}
	t.endStream(s, "resumed")
	s.moveTo(&s.owner.detached)
	for s.owner.attached.Len() >= s.caller.Load().Meter.Limits().Sessions {
		idlest := s.owner.idlest()
		t.endStream(idlest, "evicted")
		t.remove(idlest)
	}
	st.heartbeat = time.AfterFunc(t.heartbeat, func() { s.beat(st) })
	s.stream.Store(st)
	s.moveTo(&s.owner.attached)
	s.lastUsed.Store(s.since.UnixNano())
	t.recorder.StreamOpened()
	t.open.Add(1)
	go s.hold(st)
	return true
}

// idlest prefers a session that waits for no answer.
func (o *owner) idlest() *session {
	idlest := o.attached.Front().Value.(*session)
	for place := o.attached.Front(); place != nil; place = place.Next() {
		s := place.Value.(*session)
		busy, idlestBusy := s.pending.Load() > 0, idlest.pending.Load() > 0
		if !busy && idlestBusy || busy == idlestBusy && s.lastUsed.Load() < idlest.lastUsed.Load() {
			idlest = s
		}
	}
	return idlest
}

// detach closes st if it is still the session's stream. The session can be resumed.
func (t *sessions) detach(s *session, st *stream, reason string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if st == nil || s.stream.Load() != st {
		return
	}
	t.endStream(s, reason)
	s.moveTo(&s.owner.detached)
	// The oldest go first, but never one whose first stream is just being opened.
	detached := &s.owner.detached
	for place := detached.Front(); place != nil && detached.Len() > s.caller.Load().Meter.Limits().Sessions; {
		oldest := place.Value.(*session)
		if place = place.Next(); oldest.lastUsed.Load() != 0 {
			t.remove(oldest)
		}
	}
}

func (t *sessions) endStream(s *session, reason string) {
	if st := s.stream.Swap(nil); st != nil {
		st.interrupt()
		t.recorder.StreamClosed(reason)
	}
}

func (t *sessions) remove(s *session) {
	delete(t.byID, s.id)
	delete(t.byKey, s.resumeKey)
	s.moveTo(nil)
}

func (s *session) moveTo(queue *list.List) {
	if s.queue != nil {
		s.queue.Remove(s.place)
	}
	if s.queue, s.place, s.since = queue, nil, time.Now(); queue != nil {
		s.place = queue.PushBack(s)
	}
}

// sweep closes the streams of revoked and expired credentials, and drops what is too old to resume.
func (t *sessions) sweep(ctx context.Context) {
	ticks := time.NewTicker(sweepInterval)
	defer ticks.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-ticks.C:
			t.expire(now)
		}
	}
}

func (t *sessions) expire(now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.byID {
		if s.queue == &s.owner.detached {
			if now.Sub(s.since) > resumeWindow {
				t.remove(s)
			}
		} else if !s.caller.Load().Live(now) {
			// Resumable: a client whose access token has expired comes back with a new one.
			t.endStream(s, "credential_ended")
			s.moveTo(&s.owner.detached)
		}
	}
	for name, o := range t.owners {
		o.retained.expire(now)
		if o.attached.Len()+o.detached.Len() == 0 {
			delete(t.owners, name)
		}
	}
}

// closeAll returns when every stream has been closed.
func (t *sessions) closeAll() {
	t.mu.Lock()
	for _, s := range t.byID {
		t.endStream(s, "shutdown")
		t.remove(s)
	}
	t.mu.Unlock()
	t.open.Wait()
}

func (t *sessions) list() []telemetry.Stream {
	t.mu.RLock()
	defer t.mu.RUnlock()
	var open []telemetry.Stream
	for _, s := range t.byID {
		if s.queue == &s.owner.attached {
			client, revision := s.protocol.Client()
			open = append(open, telemetry.Stream{
				Caller: s.owner.name, Client: client, Revision: revision, Opened: s.since, LastUsed: time.Unix(0, s.lastUsed.Load()),
			})
		}
	}
	return open
}
