package edge

import (
	"errors"
	"net"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// A stream is the connection of a GET /sse, after net/http has sent the headers and
// let go of it. It has no writing goroutine: whoever has an event writes it.
type stream struct {
	conn      net.Conn
	chunked   bool // false for HTTP/1.0, which nginx speaks by default
	heartbeat *time.Timer
	busy      atomic.Bool // during a write, and for good after one that failed or ended the response
}

var spareChunks = sync.Pool{New: func() any { return new([]byte) }}

// write sends an event with one system call, or fails within writeTimeout.
func (s *stream) write(event []byte) error {
	if !s.busy.CompareAndSwap(false, true) {
		return net.ErrClosed
	}
	if s.chunked {
		chunk := spareChunks.Get().(*[]byte)
		defer spareChunks.Put(chunk)
		*chunk = append(strconv.AppendInt((*chunk)[:0], int64(len(event)), 16), "\r\n"...)
		*chunk = append(append(*chunk, event...), "\r\n"...)
		event = *chunk
	}
	if err := s.conn.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
		return err
	}
	_, err := s.conn.Write(event)
	s.busy.Store(err != nil)
	return err
}

// awaitEnd returns on interrupt, or when the client hangs up: it has nothing else to say here.
func (s *stream) awaitEnd() (hungUp bool) {
	_, err := s.conn.Read(make([]byte, 1))
	return !errors.Is(err, os.ErrDeadlineExceeded)
}

// interrupt wakes awaitEnd. It does not block.
func (s *stream) interrupt() {
	s.heartbeat.Stop()
	_ = s.conn.SetReadDeadline(time.Unix(1, 0))
}

// close first ends the response properly, if the client is there and no event is half written.
func (s *stream) close(clientWaits bool) {
	if clientWaits && s.chunked && s.busy.CompareAndSwap(false, true) {
		_ = s.conn.SetWriteDeadline(time.Now().Add(lastWords))
		_, _ = s.conn.Write([]byte("0\r\n\r\n"))
	}
	// Not TLS's Close, which can wait seconds for a client that does not read.
	guestUnder(s.conn).Close()
}
