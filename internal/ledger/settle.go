package ledger

import (
	"context"
	"time"

	"aipibridge/internal/ledger/receipts"
	"aipibridge/internal/outcome"
)

const (
	// Each pause between a write's lookups is four times the last.
	firstPause           = 50 * time.Millisecond
	firstBackgroundPause = 3 * time.Second
	longestRetryPause    = time.Minute // while Bot Army does not answer

	quickLookups  = 4 // that a call waits for once no reply can come: about a second
	lookupTimeout = 10 * time.Second
)

// await is how every call waits for a write. It gives the reply half the call's time,
// and then looks the task up. It reports whether Bot Army answered the last lookup.
func (l *Ledger) await(ctx context.Context, e *entry) (searched bool) {
	deadline, _ := ctx.Deadline()
	sleepUnless(ctx, e.lookupDue.Done(), time.Until(deadline)/2-time.Since(l.read(e).Sent))
	pause := firstPause
	for lookups := 1; e.settled.Err() == nil && ctx.Err() == nil; lookups++ {
		searched = l.lookup(ctx, e)
		if lookups >= quickLookups && l.read(e).State == Unknown {
			break
		}
		// One lookup comes shortly before the call ends.
		pause = min(pause, time.Until(deadline)*3/4+firstPause)
		sleepUnless(ctx, e.settled.Done(), pause)
		pause *= 4
	}
	return searched
}

// watch looks an unknown write up in the background, for an hour from its send.
func (l *Ledger) watch(e *entry, pause time.Duration) {
	for r := l.read(e); ahead(r.Remembered); pause *= 4 {
		sleepUnless(l.open, e.settled.Done(), min(pause, time.Until(r.Remembered)))
		if l.open.Err() != nil || e.settled.Err() != nil {
			return
		}
		// Taking turns keeps all but one from queueing ahead of a caller's lookup.
		l.lookupTurn <- struct{}{}
		answered := l.lookup(l.open, e)
		<-l.lookupTurn
		if !answered {
			pause = min(pause, longestRetryPause/4)
		}
	}
	if e.settled.Err() == nil {
		l.options.Monitor.WriteAbandoned(e.name)
	}
}

// lookup settles the write if Bot Army shows its task. Not finding it proves nothing.
func (l *Ledger) lookup(ctx context.Context, e *entry) (answered bool) {
	defer l.logPanic(e)
	r := l.read(e)
	if r.State.settled() {
		return false
	}
	ctx, stop := context.WithTimeout(ctx, lookupTimeout)
	defer stop()
	defer context.AfterFunc(e.settled, stop)()
	taskID, answered := l.options.Tasks.Lookup(ctx, r.CorrelationID, r.Completes)
	if taskID != "" {
		l.settle(e, taskID, nil, outcome.ByLookup)
	}
	return answered
}

// change moves a write to another state. It reports false if the write was settled
// already, since the first evidence counts.
func (l *Ledger) change(e *entry, to State, taskID string, failed *outcome.Failure) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e.State.settled() {
		return false
	}
	e.State = to
	e.TaskID = taskID
	e.failure = failed
	if to.settled() {
		e.Settled = time.Now()
	} else {
		e.markLookupDue()
	}
	return true
}

// settle stores the outcome of a write that was sent, and then wakes the calls that wait.
// The write is Done unless there is a failure.
func (l *Ledger) settle(e *entry, taskID string, failed *outcome.Failure, by outcome.Evidence) {
	state := Done
	as := outcome.OK
	if failed != nil {
		state = NotDone
		as = failed.Outcome
	}
	first := l.change(e, state, taskID, failed)
	if !first {
		return
	}
	defer e.markSettled()

	l.mu.Lock()
	late := e.late
	l.mu.Unlock()
	if !e.remote { // the receipt is the sender's to write
		receipt := receipts.Receipt{Event: receipts.Done, TaskID: taskID, Late: late}
		if failed != nil {
			receipt = receipts.Receipt{Event: receipts.NotDone, Reason: string(as)}
		}
		_ = l.record(l.listening, e, receipt)
	}
	if late {
		l.options.Monitor.WriteSettled(e.name, as, by)
	}
	if state == Done {
		if e.Completes == "" {
			l.link(e, slot{key: l.key(createdPrefix + taskID)})
		}
		l.share(e, l.read(e), e.keys...)
	}
}

// delivered starts the window again when a success first reaches a caller, and ends the
// hour for which the write is otherwise kept.
func (l *Ledger) delivered(e *entry, keys []key) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e.heard() {
		return
	}
	e.Until = time.Now().Add(l.options.Window)
	e.Remembered = time.Time{}
	if l.options.Bucket != nil {
		go l.share(e, e.record, keys...)
	}
}
