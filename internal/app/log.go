package app

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"sync"
	"time"
)

const (
	// logDelay is the longest that a line waits for others to share its system call.
	logDelay = 10 * time.Millisecond
	// logRetry is the time between attempts on an output that fails.
	logRetry = time.Second
	// logCloseWait is how long a stuck output may hold up the exit.
	logCloseWait = time.Second / 2

	maxLogBacklog = 1 << 20
	// A pipe takes a write of this size whole, so lines never mix with another process's.
	atomicWrite = 4096
)

var errLogStuck = errors.New("nothing reads the log")

// A logWriter passes lines to its output in the background. It never makes its caller
// wait: what the output cannot take is dropped.
type logWriter struct {
	out io.Writer
	// report is told of dropped lines with the cause, and with nil that the output works. It must not log.
	report func(dropped int, cause error)

	mu      sync.Mutex
	backlog []byte
	dropped int // since the log last said so

	wake, closing, closed chan struct{}
	torn                  bool // the output ends inside a line
}

func newLogWriter(out io.Writer, report func(dropped int, cause error)) *logWriter {
	w := &logWriter{out: out, report: report, wake: make(chan struct{}, 1), closing: make(chan struct{}), closed: make(chan struct{})}
	go w.run()
	return w
}

// Write takes one whole line.
func (w *logWriter) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.backlog)+len(line) > maxLogBacklog {
		w.dropped++
		w.report(1, errLogStuck)
	} else {
		w.backlog = append(w.backlog, line...)
	}
	select {
	case w.wake <- struct{}{}:
	default:
	}
	return len(line), nil
}

// Close writes out the last lines, unless the output is stuck.
func (w *logWriter) Close() error {
	close(w.closing)
	select {
	case <-w.closed:
	case <-time.After(logCloseWait):
	}
	return nil
}

func (w *logWriter) run() {
	defer close(w.closed)
	var spare []byte
	var retry <-chan time.Time
	for last := false; !last; {
		select {
		case <-w.wake:
			time.Sleep(logDelay)
		case <-retry:
		case <-w.closing:
			last = true
		}
		w.mu.Lock()
		lines, dropped := w.backlog, w.dropped
		w.backlog, w.dropped = spare[:0], 0
		w.mu.Unlock()

		if retry = nil; !w.flush(lines, dropped) {
			retry = time.After(logRetry)
		}
		spare = lines
	}
}

// flush writes the lines, and then a line that counts those dropped before them.
func (w *logWriter) flush(lines []byte, dropped int) (ok bool) {
	lost, err := w.writeLines(lines)
	if err == nil && dropped > 0 {
		var notice bytes.Buffer
		slog.New(slog.NewJSONHandler(&notice, nil)).Warn("log lines dropped", "count", dropped)
		_, err = w.writeLines(notice.Bytes())
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		w.dropped += dropped + lost
		w.report(lost, err)
	} else if dropped > 0 && w.dropped == 0 {
		w.report(0, nil)
	}
	return err == nil
}

func (w *logWriter) writeLines(lines []byte) (lost int, err error) {
	if w.torn && len(lines) > 0 {
		if _, err = w.out.Write([]byte{'\n'}); err == nil {
			w.torn = false
		}
	}
	for len(lines) > 0 && err == nil {
		end := bytes.LastIndexByte(lines[:min(len(lines), atomicWrite)], '\n') + 1
		if end == 0 {
			end = bytes.IndexByte(lines, '\n') + 1
		}
		var n int
		n, err = w.out.Write(lines[:end])
		w.torn = n > 0 && lines[n-1] != '\n'
		lines = lines[n:]
	}
	return bytes.Count(lines, []byte{'\n'}), err
}
