package mcp

import (
	"bytes"
	"context"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/access"
	"aipibridge/internal/outcome"
	"aipibridge/internal/tools"
)

const maxBatch = 16

// A Batch is the messages of one body or line. Most hold one.
type Batch struct {
	ctx      context.Context
	peer     Peer
	isArray  bool
	requests []*request
}

// A request is one message of a batch. One without an id is a notification.
type request struct {
	id       jsontext.Value
	method   string
	params   params
	meta     meta
	revision string
	tool     *tools.Tool      // of a tools/call that names one
	refused  *outcome.Refusal // its answer, when it is not to run

	// Set by startTimeout.
	ctx    context.Context
	cancel context.CancelFunc
	steps  int // of progress, so far
}

// Parse checks what a peer sent, and counts it against the caller's rate. Nothing runs yet.
// The calls in it will end with ctx.
func Parse(ctx context.Context, text []byte, peer Peer) (*Batch, *outcome.Refusal) {
	b := &Batch{ctx: ctx, peer: peer}
	refused := b.parse(text)
	overRate := CountRequests(peer.Grant, max(1, b.Len()))
	switch {
	case overRate != nil && peer.Transport != Stdio:
		return nil, overRate
	case refused != nil:
		return nil, refused
	}
	// A pipe has no status 429, so there each request is answered with the refusal.
	for _, r := range b.requests {
		if overRate != nil && r.id != nil {
			r.refused = overRate
		}
	}
	return b, nil
}

// CountRequests is the one place where a caller's rate is spent. Each message costs
// one request, and so does opening a stream.
func CountRequests(grant access.Grant, n int) *outcome.Refusal {
	wait := grant.Meter.TakeRequests(n)
	if wait == 0 {
		return nil
	}
	refused := refuse(outcome.OverRate, "Wait %v, and send fewer requests. Each message of a batch counts (RATE_LIMIT).", wait)
	refused.RetryAfter = wait
	return refused
}

// parse returns a refusal of the whole text. A fault in one element of an array, or in
// the params of a revision that has no status for it, is that request's answer instead.
func (b *Batch) parse(text []byte) *outcome.Refusal {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	b.isArray = jsontext.Value(text).Kind() == '['
	messages, refused := b.split(text)
	if refused != nil {
		return withResponse(refused, nil)
	}
	var requests []*request
	for _, message := range messages {
		r := new(request)
		r.refused = r.decode(message)
		r.revision, refused = b.peer.revisionOf(r)
		if r.id != nil && r.method == "tools/call" {
			r.tool = tools.Find(stringOf(r.params.Name))
		}

		needsToBeAlone := r.revision > revisionAssumed || r.method == "initialize"
		answeredInBand := r.refused == nil || r.hasBadParams()
		switch {
		case b.isArray && needsToBeAlone:
			const advice = "Send one message at a time: revisions after %s have no batches, and initialize is never in one."
			return withResponse(refuse(outcome.BadBatch, advice, revisionAssumed), nil)
		case b.isArray && refused != nil:
			return withResponse(refused, nil)
		case !b.isArray && !answeredInBand:
			return withResponse(r.refused, r.id)
		case refused != nil:
			return withResponse(refused, r.id)
		}
		requests = append(requests, r)
	}
	b.requests = requests
	return nil
}

func (b *Batch) split(text []byte) (messages []jsontext.Value, refused *outcome.Refusal) {
	if nestsTooDeep(text) {
		return nil, refuse(outcome.TooDeep, "Nest JSON at most %d levels deep.", maxNesting)
	}
	if !b.isArray {
		return []jsontext.Value{text}, nil
	}
	if err := json.Unmarshal(text, &messages); err != nil {
		return nil, notJSON(err)
	}
	if len(messages) == 0 || len(messages) > maxBatch {
		return nil, refuse(outcome.BadBatch, "Send 1 to %d messages in a batch.", maxBatch)
	}
	// No wait would let a batch through that is larger than the burst.
	if burst := b.peer.Grant.Meter.RequestBurst(); len(messages) > burst {
		return nil, refuse(outcome.BadBatch, "Send at most %d messages in a batch (RATE_LIMIT).", burst)
	}
	return messages, nil
}

// Len is the number of messages.
func (b *Batch) Len() int { return len(b.requests) }

// Tools are those that the batch calls, granted or not.
func (b *Batch) Tools() (called access.Set) {
	for _, r := range b.requests {
		if r.tool != nil {
			called |= r.tool.Set
		}
	}
	return called
}

// NeedsResponse is false when the batch holds only notifications.
func (b *Batch) NeedsResponse() bool {
	return slices.ContainsFunc(b.requests, (*request).needsResponse)
}

// Notifies reports whether notifications may come before the response.
func (b *Batch) Notifies() bool { return slices.ContainsFunc(b.requests, (*request).notifies) }

// hasBadParams is for the revisions that answer them with status 200, and an error in the body.
func (r *request) hasBadParams() bool {
	return r.refused.Reason == outcome.InvalidParams && r.revision != revisionStateless
}

func (r *request) needsResponse() bool { return r.id != nil || r.refused != nil }

func (r *request) notifies() bool {
	wantsProgress := r.tool != nil && validID(r.meta.ProgressToken)
	subscribes := r.method == "subscriptions/listen" && r.revision == revisionStateless
	return wantsProgress || subscribes
}
