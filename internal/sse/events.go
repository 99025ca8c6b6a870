package sse

import (
	"net/http"
	"time"
)

// MediaType is that of an event stream.
const MediaType = "text/event-stream"

// SetHeaders marks a response as an event stream.
func SetHeaders(header http.Header) {
	header.Set("Content-Type", MediaType)
	// Both keep proxies from holding events back.
	header.Set("Cache-Control", "no-cache, no-transform")
	header.Set("X-Accel-Buffering", "no")
}

// AppendEvent frames data, which is one line. The id comes last because some
// clients expect the data to follow the event's name.
func AppendEvent(to []byte, name string, data []byte, id string) []byte {
	to = append(append(to, "event: "...), name...)
	to = append(append(to, "\ndata: "...), data...)
	if id != "" {
		to = append(append(to, "\nid: "...), id...)
	}
	return append(to, "\n\n"...)
}

// What is kept for resuming: of one caller over all its sessions, and of all callers.
const (
	maxKeptEvents     = 1024
	maxKeptBytes      = 2 << 20
	maxKeptBytesOfAll = 32 << 20
)

type event struct {
	session   *Session
	number    uint64
	at        time.Time
	text      []byte
	delivered func()
}

func (t *Table) keep(e event) {
	g := e.session.group
	g.kept = append(g.kept, e)
	g.keptBytes += len(e.text)
	t.keptBytes += len(e.text)
	t.trim(g, e.at, maxKeptBytes)
	if t.keptBytes > maxKeptBytesOfAll {
		// To equal shares, so that a quiet caller loses nothing, and far enough that this is rare.
		for _, g := range t.groups {
			t.trim(g, e.at, maxKeptBytesOfAll*3/4/len(t.groups))
		}
	}
}

// trim drops a caller's events, oldest first, that are too old or too many.
func (t *Table) trim(g *group, now time.Time, maxBytes int) {
	for ; len(g.kept) > 0; g.kept = g.kept[1:] {
		oldest := &g.kept[0]
		if now.Sub(oldest.at) <= resumeWindow && len(g.kept) <= maxKeptEvents && g.keptBytes <= maxBytes {
			return
		}
		g.keptBytes -= len(oldest.text)
		t.keptBytes -= len(oldest.text)
		*oldest = event{}
	}
	g.kept = nil
}
