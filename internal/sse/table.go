// Package sse holds the sessions of the HTTP+SSE transport, their streams, and the
// events that are kept for clients that resume.
//
// One mutex, the table's, guards all of it, and is never held during I/O.
// stream.go has a stream's whole life.
package sse

import (
	"container/list"
	"context"
	"crypto/rand"
	"strconv"
	"strings"
	"sync"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/telemetry"
)

const (
	resumeWindow  = time.Minute
	sweepInterval = 500 * time.Millisecond
)

// A Caller is who opened a stream.
type Caller struct {
	access.Grant
	Credential [32]byte
	Live       func(now time.Time) bool // false once the credential is revoked or expired
}

// Options configure a Table.
type Options struct {
	Heartbeat  time.Duration
	MaxStreams int // of all callers together; as many sessions again may wait to be resumed
	NewID      func(credential [32]byte) string
	Recorder   *telemetry.Recorder
}

// A Table holds every session. It is safe for concurrent use.
type Table struct {
	Options
	watchers sync.WaitGroup // one goroutine for each stream

	mu        sync.Mutex
	byID      map[string]*Session
	byKey     map[string]*Session
	groups    map[string]*group // by caller's name
	streams   int
	keptBytes int
	closed    bool
}

// A group is one caller's sessions and kept events. Each list holds at most its MAX_SESSIONS.
type group struct {
	attached  list.List // with a stream, least recently used first
	detached  list.List // without one, oldest first
	kept      []event   // oldest first
	keptBytes int
}

// NewTable returns an empty table.
func NewTable(options Options) *Table {
	return &Table{Options: options, byID: map[string]*Session{}, byKey: map[string]*Session{}, groups: map[string]*group{}}
}

// Find returns the session with this id, or nil, and the caller that it belongs to.
func (t *Table) Find(id string) (*Session, Caller) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.byID[id]; s != nil {
		return s, s.caller
	}
	return nil, Caller{}
}

// resumable finds the caller's session that sent this event, and the event's number.
func (t *Table) resumable(lastEventID string, caller Caller) (*Session, uint64) {
	key, number, _ := strings.Cut(lastEventID, ".")
	seen, err := strconv.ParseUint(number, 10, 64)
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.byKey[key]; err == nil && s != nil && s.caller.Credential == caller.Credential && s.caller.Name == caller.Name {
		return s, seen
	}
	return nil, 0
}

func (t *Table) add(caller Caller) *Session {
	if t.groups[caller.Name] == nil {
		t.groups[caller.Name] = new(group)
	}
	s := &Session{table: t, group: t.groups[caller.Name], id: t.NewID(caller.Credential), resumeKey: rand.Text()}
	t.byID[s.id], t.byKey[s.resumeKey] = s, s
	return s
}

// remove ends a session for good, and its stream for this reason.
func (t *Table) remove(s *Session, reason string) {
	t.endStream(s, reason)
	s.moveTo(nil)
	delete(t.byID, s.id)
	delete(t.byKey, s.resumeKey)
}

// makeRoom evicts streams until the caller may open one. When all callers together
// hold too many, the one with the most gives way.
func (t *Table) makeRoom(own *group, limit int) {
	for own.attached.Len() >= limit {
		t.remove(own.idlest(), evicted)
	}
	if t.streams < t.MaxStreams {
		return
	}
	largest := own
	for _, g := range t.groups {
		if g.attached.Len() > largest.attached.Len() {
			largest = g
		}
	}
	t.remove(largest.idlest(), evicted)
}

// idlest prefers a session that waits for no answer.
func (g *group) idlest() *Session {
	for place := g.attached.Front(); place != nil; place = place.Next() {
		if s := place.Value.(*Session); s.pending == 0 {
			return s
		}
	}
	return g.attached.Front().Value.(*Session)
}

// Sweep closes the streams of revoked and expired credentials, and drops what is too
// old to resume, until ctx ends.
func (t *Table) Sweep(ctx context.Context) {
	for ticks := time.Tick(sweepInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			t.expire(time.Now())
		}
	}
}

func (t *Table) expire(now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.byID {
		switch {
		case s.stream == nil && now.Sub(s.since) > resumeWindow:
			t.remove(s, "")
		case s.stream != nil && !s.caller.Live(now):
			// Resumable: a client whose access token has expired comes back with a new one.
			t.detach(s.stream, credentialEnded)
		}
	}
	for name, g := range t.groups {
		if t.trim(g, now, maxKeptBytes); g.attached.Len()+g.detached.Len()+len(g.kept) == 0 {
			delete(t.groups, name)
		}
	}
}

// Close ends every session, and returns when their streams are closed.
func (t *Table) Close() {
	t.mu.Lock()
	t.closed = true
	for _, s := range t.byID {
		t.remove(s, shutdown)
	}
	t.mu.Unlock()
	t.watchers.Wait()
}

// List describes the open streams.
func (t *Table) List() (open []telemetry.Stream) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.byID {
		if s.stream != nil {
			client, revision := s.Protocol.Client()
			open = append(open, telemetry.Stream{Caller: s.caller.Name, Client: client, Revision: revision, Opened: s.since, LastUsed: s.lastUsed})
		}
	}
	return open
}
