package sse

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"
)

const (
	// A client that takes longer than writeTimeout to read writeSize bytes has stalled.
	writeTimeout = 5 * time.Second
	writeSize    = 64 << 10
	closeTimeout = 250 * time.Millisecond
)

// Why a stream ended, as the metric labels it.
const (
	clientLeft      = "client_left"
	stalled         = "stalled"
	resumed         = "resumed"
	evicted         = "evicted"
	credentialEnded = "credential_ended"
	shutdown        = "shutdown"
)

// A stream is the connection of a GET /sse. Idle, it has no buffer and one goroutine,
// which waits for its end. Whoever has an event writes it.
type stream struct {
	session   *Session
	conn      net.Conn
	chunked   bool // false for HTTP/1.0, which nginx speaks by default
	heartbeat *time.Timer

	queued    *bytes.Buffer // what is to be written next, or nil
	delivered []func()      // of the events in it
	writing   bool
	written   sync.Cond // signals that writing has become false
	broken    bool      // a write has failed, perhaps in the middle of an event
}

var spareBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Open answers a GET /sse with a new or resumed session, whose endpoint is this URL
// and its id. It takes the connection over and returns, so that net/http frees its
// buffers, which would be most of an idle stream's memory.
func (t *Table) Open(w http.ResponseWriter, r *http.Request, caller Caller, client netip.Addr, endpoint string) error {
	// Before any write, at which net/http would wait for a body that the request declares.
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	st := &stream{conn: conn, chunked: r.ProtoAtLeast(1, 1), written: sync.Cond{L: &t.mu}}
	st.enqueueHead(w.Header())
	s, seen := t.resumable(r.Header.Get("Last-Event-ID"), caller)
	t.Recorder.StreamRequested(caller.Name, client, s != nil)

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		go st.close(false)
		return nil
	}
	if s == nil || s.list == nil {
		s, seen = t.add(caller), 0
	}
	t.attach(st, s, caller)
	st.enqueue(AppendEvent(nil, "endpoint", []byte(endpoint+s.id), s.eventID(seen)), nil)
	for _, e := range s.group.kept {
		if e.session == s && e.number > seen {
			st.enqueue(e.text, e.delivered)
		}
	}
	t.flush(st)
	return nil
}

func (t *Table) attach(st *stream, s *Session, caller Caller) {
	t.endStream(s, resumed) // the client has given up on the old one, which may not have failed yet
	s.moveTo(nil)
	t.makeRoom(s.group, caller.Meter.Limits().Sessions)
	s.moveTo(&s.group.attached)
	s.caller, s.stream, st.session = caller, st, s
	st.heartbeat = time.AfterFunc(t.Heartbeat, func() { t.beat(st) })
	t.streams++
	t.Recorder.StreamOpened()
	t.watchers.Go(func() { t.watch(st) })
}

// beat sends a comment, because clients take any data for a message.
func (t *Table) beat(st *stream) {
	t.mu.Lock()
	defer t.mu.Unlock()
	st.enqueue([]byte(": heartbeat\n\n"), nil)
	if t.flush(st); st.isOpen() {
		st.heartbeat.Reset(t.Heartbeat)
	}
}

// flush returns once all that is queued has been written, or the stream has ended.
// It is called with the table's lock, and lets go of that while it waits or writes.
func (t *Table) flush(st *stream) {
	for st.writing {
		st.written.Wait()
	}
	if st.queued == nil || !st.isOpen() {
		return
	}
	queued, delivered := st.queued, st.delivered
	st.queued, st.delivered, st.writing = nil, nil, true

	var err error
	defer func() { // also after a panic
		t.mu.Lock()
		st.writing, st.broken = false, err != nil
		st.written.Broadcast()
		if errors.Is(err, os.ErrDeadlineExceeded) {
			t.detach(st, stalled)
		} else if err != nil {
			t.detach(st, clientLeft)
		}
	}()
	t.mu.Unlock()
	err = st.write(queued, delivered)
}

// watch is the stream's goroutine. It sleeps in a read until the client hangs up, or
// endStream wakes it.
func (t *Table) watch(st *stream) {
	_, err := st.conn.Read(make([]byte, 1))
	if err == nil { // a GET's body means nothing
		_, err = io.CopyN(io.Discard, st.conn, writeSize)
	}
	t.mu.Lock()
	t.detach(st, clientLeft)
	orderly := errors.Is(err, os.ErrDeadlineExceeded) && !st.writing && !st.broken
	t.mu.Unlock()
	st.close(orderly)
}

// detach ends a stream, and keeps its session for the client to resume.
func (t *Table) detach(st *stream, reason string) {
	if !st.isOpen() {
		return
	}
	s, detached := st.session, &st.session.group.detached
	t.endStream(s, reason)
	s.moveTo(detached)
	for detached.Len() > 0 && (detached.Len() > s.caller.Meter.Limits().Sessions || len(t.byID)-t.streams > t.MaxStreams) {
		t.remove(detached.Front().Value.(*Session), "")
	}
}

// endStream takes away the session's stream, if it has one, for watch to close.
func (t *Table) endStream(s *Session, reason string) {
	if st := s.stream; st != nil {
		s.stream = nil
		t.streams--
		st.heartbeat.Stop()
		_ = st.conn.SetReadDeadline(time.Unix(1, 0)) // fails only if the read has ended already
		t.Recorder.StreamClosed(reason)
	}
}

func (st *stream) isOpen() bool { return st.session.stream == st }

func (st *stream) enqueueHead(header http.Header) {
	minor := 0
	if st.chunked {
		minor = 1
		header.Set("Transfer-Encoding", "chunked")
	}
	SetHeaders(header)
	header.Set("Date", time.Now().UTC().Format(http.TimeFormat))
	st.queued = spareBuffers.Get().(*bytes.Buffer)
	fmt.Fprintf(st.queued, "HTTP/1.%d 200 OK\r\n", minor)
	_ = header.Write(st.queued) // a buffer takes everything
	st.queued.WriteString("\r\n")
}

func (st *stream) enqueue(text []byte, delivered func()) {
	if st.queued == nil {
		st.queued = spareBuffers.Get().(*bytes.Buffer)
	}
	if delivered != nil {
		st.delivered = append(st.delivered, delivered)
	}
	if !st.chunked {
		st.queued.Write(text)
		return
	}
	st.queued.Write(strconv.AppendInt(st.queued.AvailableBuffer(), int64(len(text)), 16))
	st.queued.WriteString("\r\n")
	st.queued.Write(text)
	st.queued.WriteString("\r\n")
}

// write counts events as delivered only if the connection took every byte.
func (st *stream) write(queued *bytes.Buffer, delivered []func()) error {
	for part := range slices.Chunk(queued.Bytes(), writeSize) {
		_ = st.conn.SetWriteDeadline(time.Now().Add(writeTimeout)) // if this fails, so does the write
		if _, err := st.conn.Write(part); err != nil {
			return err
		}
	}
	queued.Reset()
	spareBuffers.Put(queued)
	for _, fn := range delivered {
		fn()
	}
	return nil
}

// close first ends the response properly, if the client is there and no event is half written.
func (st *stream) close(orderly bool) {
	if orderly && st.chunked {
		_ = st.conn.SetWriteDeadline(time.Now().Add(closeTimeout))
		_, _ = io.WriteString(st.conn, "0\r\n\r\n")
	}
	// Not TLS's Close, which can wait seconds for a client that does not read.
	conn := st.conn
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	conn.Close()
}
