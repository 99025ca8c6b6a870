package app

import (
	"bufio"
	"io"
	"log/slog"
	"sync"
	"time"
)

// logDelay is the longest that a line waits for others to share its system call.
const logDelay = 10 * time.Millisecond

// NewLogger returns a logger of JSON lines, and the function that writes out the last of them.
func NewLogger(w io.Writer) (log *slog.Logger, flush func()) {
	// A pipe takes a write of up to 4096 bytes whole, so lines never mix with another process's.
	b := &batcher{out: w, lines: bufio.NewWriterSize(w, 4096)}
	return slog.New(slog.NewJSONHandler(b, nil)), b.flush
}

type batcher struct {
	out       io.Writer
	mu        sync.Mutex
	lines     *bufio.Writer
	scheduled bool
}

func (b *batcher) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(line) > b.lines.Available() {
		b.writeOut()
	}
	if !b.scheduled {
		b.scheduled = true
		time.AfterFunc(logDelay, b.flush)
	}
	return b.lines.Write(line)
}

func (b *batcher) flush() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.scheduled = false
	b.writeOut()
}

// writeOut drops what cannot be written, so that the log goes on once the disk has room.
func (b *batcher) writeOut() {
	if b.lines.Flush() != nil {
		b.lines.Reset(b.out)
	}
}
