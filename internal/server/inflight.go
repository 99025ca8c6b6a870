package server

import (
	"context"
	"sync"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/outcome"
)

const (
	// maxUnanswered is how many messages, beyond its calls in flight, a caller may have in the
	// bridge at once: being read, handled or written. That bounds the memory which it holds.
	maxUnanswered = 256
	// shutdownGrace is how long a call that shutdown has cut short may take to say so.
	shutdownGrace = time.Second
)

// inFlight counts the messages that have been accepted and not yet answered.
type inFlight struct {
	ctx     context.Context // of every call
	stop    context.CancelCauseFunc
	running sync.WaitGroup

	mu       sync.Mutex
	byCaller map[string]int
	draining bool
}

func newInFlight() *inFlight {
	f := &inFlight{byCaller: map[string]int{}}
	f.ctx, f.stop = context.WithCancelCause(context.Background())
	return f
}

// begin counts messages of a caller, until end.
func (f *inFlight) begin(caller access.Grant, messages int) *outcome.Refusal {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.draining:
		return &outcome.Refusal{Reason: outcome.Draining, RetryAfter: time.Second}
	case f.byCaller[caller.Name]+messages > caller.Meter.Limits().Calls+maxUnanswered:
		return overloaded("this caller has too many unanswered messages")
	}
	f.byCaller[caller.Name] += messages
	f.running.Add(1)
	return nil
}

func (f *inFlight) end(caller access.Grant, messages int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.byCaller[caller.Name] -= messages
	f.running.Done()
}

func (f *inFlight) isDraining() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.draining
}

// drain refuses new messages and waits for the others. After the limit, it times them out.
func (f *inFlight) drain(limit time.Duration) {
	f.mu.Lock()
	f.draining = true
	f.mu.Unlock()
	drained := make(chan struct{})
	go func() {
		f.running.Wait()
		close(drained)
	}()
	wait := func(limit time.Duration) {
		select {
		case <-drained:
		case <-time.After(limit):
		}
	}
	wait(limit)
	f.stop(context.DeadlineExceeded) // not Canceled, which would leave the calls unanswered
	wait(shutdownGrace)
}

func overloaded(detail string) *outcome.Refusal {
	return &outcome.Refusal{Reason: outcome.Overloaded, Detail: detail, RetryAfter: time.Second}
}
