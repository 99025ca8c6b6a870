package ledger

import (
	"context"
	"time"

	"aipibridge/internal/ledger/receipts"
	"aipibridge/internal/outcome"
)

// prepare claims a new write and stores its receipt. That is done within the call, so a
// caller that is told of a failure is never proved wrong. Unless it fails, send must follow.
func (l *Ledger) prepare(ctx context.Context, w Write, slots []slot) (*entry, *outcome.Failure) {
	e, failed := l.enter(ctx, w, slots)
	if failed != nil {
		return nil, failed
	}
	claimed, failed := l.claim(ctx, e, slots)
	if failed == nil {
		failed = l.recordSending(ctx, e)
	}
	if failed != nil {
		defer l.working.Done()
		l.release(e, claimed)
		l.withdraw(e, slots)
		l.change(e, NotDone, "", failed)
		e.markSettled()
		return nil, failed
	}

	return e, nil
}

// send takes a write to its end, whether or not anyone still waits for it.
func (l *Ledger) send(w Write, e *entry, slots []slot) {
	defer l.working.Done()
	taskID, failed := l.listen(w, e)
	switch {
	case taskID != "" && failed == nil:
		l.settle(e, taskID, nil, outcome.ByReply)
	case failed != nil && failed.Certain:
		l.release(e, slots)
		l.withdraw(e, slots)
		l.settle(e, "", failed, outcome.ByReply)
	default:
		unsettled := l.change(e, Unknown, "", failed)
		if unsettled {
			_ = l.record(l.listening, e, receipts.Receipt{Event: receipts.Unknown})
			l.share(e, l.read(e), e.keys...)
			l.watch(e, firstBackgroundPause)
		}
	}
}

// listenGrace lets a process that was frozen past the window read the reply from its socket.
const listenGrace = time.Second

// listen sends the write, and waits for its reply until the window ends or a lookup settles it.
func (l *Ledger) listen(w Write, e *entry) (taskID string, failed *outcome.Failure) {
	defer l.logPanic(e)
	ctx, stop := context.WithCancel(l.listening)
	defer stop()
	defer context.AfterFunc(e.settled, stop)()
	defer time.AfterFunc(l.options.Window, func() { time.AfterFunc(listenGrace, stop) }).Stop()
	return w.Send(ctx, e.markLookupDue)
}

// logPanic is deferred where no caller's recovery covers the goroutine. The write stays unknown.
func (l *Ledger) logPanic(e *entry) {
	if cause := recover(); cause != nil {
		l.options.Monitor.Panicked("write "+e.name.CorrelationID, cause)
	}
}
