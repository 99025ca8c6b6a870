package server

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"

	"aipibridge/internal/outcome"
)

// A client that takes longer than writeTimeout to read writeSize bytes has stalled.
const writeSize = 64 << 10

// A stream is the connection of a GET /sse. Idle, it has no buffer and one goroutine,
// which waits for its end. Whoever has an event for it writes that event.
type stream struct {
	conn      net.Conn
	socket    net.Conn // the same without TLS, whose Close can wait seconds for a client that does not read
	chunked   bool     // false for HTTP/1.0, which nginx speaks by default
	session   *session
	heartbeat *time.Timer
	queue     []*event // guarded by the mutex of sessions

	writing chan struct{} // holds a value while somebody writes
	head    []byte        // the response's status and headers, until they are written
}

// newStream takes the connection over, so that net/http frees its buffers, which would
// be most of an idle stream's memory.
func newStream(r *request) (*stream, error) {
	conn, _, err := http.NewResponseController(r.w).Hijack()
	if err != nil {
		return nil, err
	}
	r.answered = true
	st := &stream{conn: conn, socket: r.conn, chunked: r.ProtoAtLeast(1, 1), writing: make(chan struct{}, 1)}

	header := r.w.Header()
	header.Set("Date", time.Now().UTC().Format(http.TimeFormat))
	protocol := "HTTP/1.0"
	if st.chunked {
		protocol = "HTTP/1.1"
		header.Set("Transfer-Encoding", "chunked")
	}
	head := bytes.NewBufferString(protocol + " 200 OK\r\n")
	_ = header.Write(head) // a buffer takes everything
	head.WriteString("\r\n")
	st.head = head.Bytes()
	return st, nil
}

func (st *stream) isOpen() bool { return st.session.stream == st }

// flush returns once all that is queued has been written, or the stream has ended.
func (all *sessions) flush(st *stream) {
	st.writing <- struct{}{}
	defer func() { <-st.writing }()
	all.mu.Lock()
	events := st.queue
	st.queue = nil
	all.mu.Unlock()

	for _, e := range events {
		err := outcome.Deliver(e.deliveries, func() error { return st.write(e) })
		if err == nil {
			continue
		}
		reason := clientLeft
		if errors.Is(err, os.ErrDeadlineExceeded) {
			reason = stalled
		}
		all.mu.Lock()
		all.suspend(st, reason)
		all.mu.Unlock()
		st.socket.Close() // now, since nothing may follow half an event
		return
	}
}

var spareBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// write makes one system call for an event of ordinary size.
func (st *stream) write(e *event) error {
	text := spareBuffers.Get().(*bytes.Buffer)
	defer spareBuffers.Put(text)
	text.Reset()
	text.Write(st.head)
	st.head = nil
	if st.chunked {
		size := len(e.before) + len(e.data) + len(e.after)
		text.WriteString(strconv.FormatInt(int64(size), 16) + "\r\n")
	}
	text.WriteString(e.before)
	text.Write(e.data)
	text.WriteString(e.after)
	if st.chunked {
		text.WriteString("\r\n")
	}
	for text.Len() > 0 {
		_ = st.conn.SetWriteDeadline(time.Now().Add(writeTimeout)) // if this fails, so does the write
		if _, err := st.conn.Write(text.Next(writeSize)); err != nil {
			return err
		}
	}
	return nil
}

// sendHeartbeat sends a comment, because clients take any data for a message.
func (all *sessions) sendHeartbeat(st *stream) {
	all.mu.Lock()
	if st.isOpen() {
		st.queue = append(st.queue, &event{before: ": heartbeat\n\n"})
		st.heartbeat.Reset(all.heartbeat)
	}
	all.mu.Unlock()
	all.flush(st)
}

// stop drops what is queued, and wakes awaitEnd.
func (st *stream) stop() {
	st.queue = nil
	st.heartbeat.Stop()
	_ = st.conn.SetReadDeadline(time.Unix(1, 0)) // fails only if the read has ended already
}

// awaitEnd is the stream's goroutine. It sleeps in a read until the client hangs up or stop is called.
func (all *sessions) awaitEnd(st *stream) {
	defer st.socket.Close()
	// One byte, so that an idle stream holds no buffer. A GET's body means nothing.
	if _, err := st.conn.Read(make([]byte, 1)); err == nil {
		_, _ = io.CopyN(io.Discard, st.conn, writeSize)
	}
	all.mu.Lock()
	all.suspend(st, clientLeft)
	all.mu.Unlock()

	select {
	case st.writing <- struct{}{}:
		if st.chunked && st.head == nil {
			_ = st.conn.SetWriteDeadline(time.Now().Add(closeTimeout))
			_, _ = io.WriteString(st.conn, "0\r\n\r\n")
		}
		<-st.writing
	default: // an event is half written, so the response cannot end properly
	}
}
