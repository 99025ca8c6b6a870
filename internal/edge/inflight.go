package edge

import (
	"context"
	"sync"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/mcp"
	"aipibridge/internal/outcome"
)

const (
	// maxInFlightBytes bounds what the requests of all callers hold at once.
	maxInFlightBytes = 128 << 20
	// requestBytes is what a request or a message holds beside its body and result: mostly a stack.
	requestBytes = 16 << 10
	// shutdownGrace is how long a call that shutdown has cut short may take to say so.
	shutdownGrace = time.Second
)

// sizeOf is the memory to set aside for an exchange, which keeps copies from its body.
func sizeOf(exchange *mcp.Exchange, body []byte, grant access.Grant) int {
	return len(body) + exchange.Len()*(requestBytes+grant.Meter.Limits().ResultBytes)
}

// inFlight counts, in bytes, the requests that have been accepted and not yet answered.
type inFlight struct {
	ctx     context.Context // of every call
	stop    context.CancelCauseFunc
	drained chan struct{}

	mu       sync.Mutex
	total    int
	byCaller map[string]int
	draining bool
}

func newInFlight() *inFlight {
	f := &inFlight{drained: make(chan struct{}), byCaller: map[string]int{}}
	f.ctx, f.stop = context.WithCancelCause(context.Background())
	return f
}

// begin sets memory aside, until end. No caller may hold more than is left for all the
// others, so busy callers get equal shares and a quiet one finds room.
func (f *inFlight) begin(caller string, bytes int) *outcome.Refusal {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.draining:
		return &outcome.Refusal{Reason: outcome.Draining, RetryAfter: time.Second}
	case f.byCaller[caller]+bytes > maxInFlightBytes-f.total:
		return overloaded("this caller holds its share of the memory for requests in flight")
	}
	f.total += bytes
	f.byCaller[caller] += bytes
	return nil
}

func (f *inFlight) end(caller string, bytes int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.byCaller[caller] -= bytes; f.byCaller[caller] == 0 {
		delete(f.byCaller, caller)
	}
	if f.total -= bytes; f.total == 0 && f.draining {
		close(f.drained)
	}
}

func (f *inFlight) isDraining() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.draining
}

// drain refuses new requests and waits for the others. When ctx ends, it times them out.
func (f *inFlight) drain(ctx context.Context) {
	f.mu.Lock()
	if f.draining = true; f.total == 0 {
		close(f.drained)
	}
	f.mu.Unlock()
	select {
	case <-f.drained:
	case <-ctx.Done():
	}
	f.stop(context.DeadlineExceeded) // not Canceled, which would leave the calls unanswered
	select {
	case <-f.drained:
	case <-time.After(shutdownGrace):
	}
}

func overloaded(detail string) *outcome.Refusal {
	return &outcome.Refusal{Reason: outcome.Overloaded, Detail: detail, RetryAfter: time.Second}
}
