package mcp

import (
	"cmp"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// A Session is the little that a stream or a pipe remembers. Nothing depends on a
// handshake, since clients reconnect without one. The zero value is ready.
type Session struct {
	mu               sync.Mutex
	revision, client string
	running          []*request
}

// Client returns the name and revision of the handshake, if there was one.
func (s *Session) Client() (name, revision string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.client, s.revision
}

func (s *Session) revisionOr(assumed string) string {
	_, revision := s.Client()
	return cmp.Or(revision, assumed)
}

func (s *Session) setClient(client, revision string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.client, s.revision = client, revision
}

func (s *Session) add(r *request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running = append(s.running, r)
}

func (s *Session) remove(r *request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running = slices.DeleteFunc(s.running, func(other *request) bool { return other == r })
}

func (s *Session) cancel(id jsontext.Value) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.running {
		if sameID(r.ID, id) {
			r.cancel()
		}
	}
}
