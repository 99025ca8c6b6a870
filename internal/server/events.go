package server

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"aipibridge/internal/mcp"
	"aipibridge/internal/sseauth"
)

// What is kept for resuming: of one caller over all its sessions, and of all callers.
const (
	resumeWindow      = time.Minute
	maxKeptEvents     = 1024
	maxKeptBytes      = 2 << 20
	maxKeptBytesOfAll = 32 << 20
)

// An event is a piece of a stream, ready to be written.
type event struct {
	text      []byte
	delivered func() // or nil

	// Of one that is kept.
	session *session
	number  uint64
	at      time.Time
}

// frameEvent frames data, which is one line. The id comes last because some clients
// expect the data to follow the event's name.
func frameEvent(name string, data []byte, id string) []byte {
	end := "\n\n"
	if id != "" {
		end = "\nid: " + id + end
	}
	return slices.Concat([]byte("event: "+name+"\ndata: "), data, []byte(end))
}

func (s *session) eventID(number uint64) string {
	return s.resumeKey + "." + strconv.FormatUint(number, 10)
}

// send returns once the message is written, or kept for a stream that resumes.
func (t *sessions) send(s *session, message mcp.Outgoing) {
	if st := t.enqueue(s, message); st != nil {
		t.flush(st)
	}
}

// enqueue makes the message the session's next event, and returns the stream that is to carry it.
func (t *sessions) enqueue(s *session, message mcp.Outgoing) *stream {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byID[s.id] != s {
		return nil
	}
	s.lastEvent++
	e := event{text: frameEvent("message", message.Text, s.eventID(s.lastEvent)), session: s, number: s.lastEvent, at: time.Now()}
	if message.Delivered != nil {
		e.delivered = sync.OnceFunc(message.Delivered) // a resumed stream may carry the event again
	}
	// Kept even if the write succeeds, which it also does on a connection that has just died.
	t.keep(s.account, e)
	if s.stream != nil {
		s.stream.queue = append(s.stream.queue, e)
	}
	return s.stream
}

func (t *sessions) keep(a *account, e event) {
	a.kept = append(a.kept, e)
	a.keptBytes += len(e.text)
	t.keptBytes += len(e.text)
	t.trim(a, e.at, maxKeptBytes)
	if t.keptBytes > maxKeptBytesOfAll {
		// To equal shares, so that a quiet caller loses nothing, and far enough that this is rare.
		for _, a := range t.accounts {
			t.trim(a, e.at, maxKeptBytesOfAll*3/4/len(t.accounts))
		}
	}
}

// trim drops a caller's events, oldest first, that are too old or too many.
func (t *sessions) trim(a *account, now time.Time, maxBytes int) {
	for len(a.kept) > 0 {
		oldest := a.kept[0]
		if now.Sub(oldest.at) <= resumeWindow && len(a.kept) <= maxKeptEvents && a.keptBytes <= maxBytes {
			return
		}
		a.keptBytes -= len(oldest.text)
		t.keptBytes -= len(oldest.text)
		a.kept[0] = event{}
		a.kept = a.kept[1:]
	}
}

// sessionToResume finds the session that sent this event to this credential, and the event's number.
func (a *account) sessionToResume(lastEventID string, caller *sseauth.Caller) (*session, uint64) {
	key, number, _ := strings.Cut(lastEventID, ".")
	seen, err := strconv.ParseUint(number, 10, 64)
	if err != nil {
		return nil, 0
	}
	for _, s := range slices.Concat(a.open, a.resumable) {
		if s.resumeKey == key && s.caller.Credential == caller.Credential {
			return s, seen
		}
	}
	return nil, 0
}

func (s *session) eventsAfter(seen uint64) (missed []event) {
	for _, e := range s.account.kept {
		if e.session == s && e.number > seen {
			missed = append(missed, e)
		}
	}
	return missed
}
