package monitor

import (
	"io"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// An output takes room bytes, and then fails. While stuck is open, it blocks.
type output struct {
	mu     sync.Mutex
	writes []string
	room   int
	stuck  chan struct{}

	dropped int
	cause   error
}

func (o *output) Write(p []byte) (int, error) {
	if o.stuck != nil {
		<-o.stuck
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	n := min(len(p), o.room)
	o.room -= n
	o.writes = append(o.writes, string(p[:n]))
	if n < len(p) {
		return n, syscall.ENOSPC
	}
	return n, nil
}

func (o *output) text() string { return strings.Join(o.writes, "") }

func (o *output) open() (*slog.Logger, *logWriter) {
	w := newLogWriter(o, func(dropped int, cause error) { o.dropped, o.cause = o.dropped+dropped, cause })
	return slog.New(slog.NewJSONHandler(w, nil)), w
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestLogLinesShareWritesAndStayWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := &output{room: 1 << 30}
		log, w := o.open()
		defer w.close()
		for i := range 200 {
			log.Info("call", "padding", strings.Repeat("x", i))
		}
		pass(logDelay)
		for _, write := range o.writes {
			if !strings.HasSuffix(write, "}\n") {
				t.Fatalf("this write ends inside a line: %s", write)
			}
		}
		if lines := strings.Count(o.text(), "\n"); lines != 200 || len(o.writes) > 20 || o.dropped != 0 {
			t.Errorf("%d lines in %d writes, and %d dropped", lines, len(o.writes), o.dropped)
		}
	})
}

func TestTheLogCountsWhatAFullDiskLostAndRecoversByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := &output{room: 10}
		log, w := o.open()
		defer w.close()
		log.Info("torn")
		log.Info("lost")
		pass(3 * logRetry)
		if o.dropped != 2 || o.cause == nil {
			t.Fatalf("%d dropped, because of %v", o.dropped, o.cause)
		}
		o.mu.Lock()
		o.room = 1 << 30
		o.mu.Unlock()
		pass(logRetry)
		_, second, _ := strings.Cut(o.text(), "\n")
		if o.cause != nil || !strings.HasPrefix(second, `{"time"`) || !strings.HasSuffix(second, `"log lines dropped","count":2}`+"\n") {
			t.Errorf("the state is %v, after %q", o.cause, o.text())
		}
	})
}

func TestAStuckOutputHoldsUpNeitherALineNorTheExit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := &output{room: 1 << 30, stuck: make(chan struct{})}
		log, w := o.open()
		const lines = 2 * maxQueuedLines
		for range lines {
			log.Info("call", "padding", strings.Repeat("x", 1000))
			pass(time.Millisecond)
		}
		if o.dropped == 0 || o.cause == nil {
			t.Errorf("%d dropped, because of %v", o.dropped, o.cause)
		}
		w.close()
		close(o.stuck)
		pass(logRetry)
		if written := strings.Count(o.text(), `"call"`); written+o.dropped != lines || o.cause != nil {
			t.Errorf("%d written and %d dropped of %d, and the state is %v", written, o.dropped, lines, o.cause)
		}
	})
}

func TestADropThatIsReportedSlowlyDoesNotLeaveTheLogDegraded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var degraded atomic.Bool
		w := newLogWriter(io.Discard, func(_ int, cause error) {
			if cause != nil {
				time.Sleep(2 * logRetry)
			}
			degraded.Store(cause != nil)
		})
		defer w.close()
		w.drop(1, errLogStuck)
		pass(2 * logRetry)
		if degraded.Load() {
			t.Error("the log works, and counts as degraded")
		}
	})
}

func TestALineThatRepeatsANameIsLogged(t *testing.T) {
	o := &output{room: 1 << 30}
	log, w := o.open()
	log.Info("from a library", "msg", "its own")
	w.close()
	if !strings.HasSuffix(o.text(), `"msg":"from a library","msg":"its own"}`+"\n") {
		t.Errorf("the log is %q", o.text())
	}
}
