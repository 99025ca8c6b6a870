package monitor

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"sync/atomic"
	"time"
)

const (
	// logDelay is how long a line waits for others to share its system call.
	logDelay = 10 * time.Millisecond
	// logRetry is the time between attempts on an output that fails.
	logRetry = time.Second
	// logCloseWait is how long a stuck output may hold up the exit.
	logCloseWait = time.Second / 2

	maxQueuedLines = 4096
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

	queue           chan []byte
	dropped         atomic.Int64 // since the log last said so
	closing, closed chan struct{}
}

func newLogWriter(out io.Writer, report func(dropped int, cause error)) *logWriter {
	w := &logWriter{out: out, report: report, queue: make(chan []byte, maxQueuedLines), closing: make(chan struct{}), closed: make(chan struct{})}
	go w.run()
	return w
}

// Write takes one whole line.
func (w *logWriter) Write(line []byte) (int, error) {
	w.enqueue(bytes.Clone(line))
	return len(line), nil
}

func (w *logWriter) enqueue(line []byte) {
	select {
	case w.queue <- line:
	default:
		w.drop(1, errLogStuck)
	}
}

func (w *logWriter) drop(lines int, cause error) {
	w.dropped.Add(int64(lines))
	w.report(lines, cause)
}

func (w *logWriter) close() {
	close(w.closing)
	select {
	case <-w.closed:
	case <-time.After(logCloseWait):
	}
}

func (w *logWriter) run() {
	defer close(w.closed)
	retry := time.Tick(logRetry)
	for {
		select {
		case line := <-w.queue:
			time.Sleep(logDelay)
			w.flush(line)
		case <-retry:
			w.flush(nil)
		case <-w.closing:
			w.flush(nil)
			return
		}
	}
}

// flush writes these lines and the queued ones, and then a line that counts the dropped ones.
func (w *logWriter) flush(lines []byte) {
	for range len(w.queue) {
		next := <-w.queue
		if len(lines)+len(next) > atomicWrite {
			w.writeLines(lines)
			lines = lines[:0]
		}
		lines = append(lines, next...)
	}
	w.writeLines(lines)

	dropped := w.dropped.Load()
	if dropped == 0 {
		return
	}
	notice := bytes.NewBufferString("\n") // a full disk may have cut the last line short
	slog.New(slog.NewJSONHandler(notice, nil)).Warn("log lines dropped", "count", dropped)
	if _, err := w.out.Write(notice.Bytes()); err == nil {
		w.dropped.Add(-dropped)
		w.report(0, nil)
	}
}

func (w *logWriter) writeLines(lines []byte) {
	if len(lines) == 0 {
		return
	}
	if n, err := w.out.Write(lines); err != nil {
		w.drop(bytes.Count(lines[n:], []byte("\n")), err)
	}
}
