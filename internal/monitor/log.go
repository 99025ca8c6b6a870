package monitor

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// logDelay is how long a line waits for others to share its system call.
	logDelay = 10 * time.Millisecond
	// logRetry is the time between attempts on an output that fails.
	logRetry = time.Second
	// logCloseWait is how long a stuck output may hold up the exit. A busy machine must not outlast it.
	logCloseWait = 3 * time.Second

	maxQueuedLines = 4096
)

// jsonFormat refuses nothing, since a line that failed to encode would be lost.
var jsonFormat = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

var errLogStuck = errors.New("nothing reads the log")

// A logWriter passes lines to its output in the background. It never makes its caller
// wait: what the output cannot take is dropped.
type logWriter struct {
	out io.Writer
	// report is told of dropped lines with the cause, and with nil that the output works. It must not log.
	report func(dropped int, cause error)

	queue           chan any     // each is encoded as a line, and must not change
	text            bytes.Buffer // lines that are encoded and not yet written
	dropped         atomic.Int64 // since the log last said so
	closing, closed chan struct{}
}

func newLogWriter(out io.Writer, report func(dropped int, cause error)) *logWriter {
	w := &logWriter{out: out, report: report, queue: make(chan any, maxQueuedLines), closing: make(chan struct{}), closed: make(chan struct{})}
	go w.run()
	return w
}

// Write takes one line of JSON.
func (w *logWriter) Write(line []byte) (int, error) {
	w.enqueue(jsontext.Value(bytes.Clone(line)))
	return len(line), nil
}

func (w *logWriter) enqueue(line any) {
	select {
	case w.queue <- line:
	default:
		w.drop(1, errLogStuck)
	}
}

func (w *logWriter) drop(lines int, cause error) {
	w.report(lines, cause) // first, so that the flush which sees the count has the last word
	w.dropped.Add(int64(lines))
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
			w.encode(line)
			time.Sleep(logDelay)
		case <-retry:
		case <-w.closing:
			w.flush()
			return
		}
		w.flush()
	}
}

func (w *logWriter) encode(line any) {
	_ = json.MarshalWrite(&w.text, line, jsonFormat) // texts and numbers always encode
	w.text.WriteByte('\n')
}

// flush writes all that waits, and then a line that counts the dropped ones.
func (w *logWriter) flush() {
	for range len(w.queue) {
		w.encode(<-w.queue)
	}
	if _, err := w.text.WriteTo(w.out); err != nil {
		w.drop(bytes.Count(w.text.Bytes(), []byte("\n")), err)
		w.text.Reset()
	}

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
