package mcp

import (
	"bytes"
	"context"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/access"
	"aipibridge/internal/outcome"
	"aipibridge/internal/tools"
)

const maxBatch = 16

// A Batch is the messages of one body or line. Most hold one.
type Batch struct {
	Peer
	Tools         access.Set // those that it calls, granted or not
	NeedsResponse bool       // false if it holds only notifications
	Notifies      bool       // notifications may come before the response

	isArray  bool
	requests []*request
}

// Len is the number of messages.
func (b *Batch) Len() int { return len(b.requests) }

// A request is one message of a batch. One without an id is a notification.
type request struct {
	*Peer
	id       jsontext.Value
	method   string
	params   params
	meta     meta
	revision string
	tool     *tools.Tool      // of a tools/call that names one
	refused  *outcome.Refusal // its answer, when it is not to run

	// Set by begin.
	notify func(Outgoing)
	ctx    context.Context
	cancel context.CancelFunc
	steps  int // of progress, so far
}

func (r *request) needsResponse() bool { return r.id != nil || r.refused != nil }

// Parse checks what a peer sent, and counts it against the caller's rate. Nothing runs yet.
func Parse(text []byte, peer Peer) (*Batch, *outcome.Refusal) {
	b := &Batch{Peer: peer}
	refused := b.parse(bytes.TrimPrefix(text, []byte("\uFEFF")))
	cost := b.Len()
	if refused != nil {
		cost = 1
	}
	overRate := CountRequests(b.Grant, cost)
	if overRate == nil {
		return b, refused
	}
	if b.Transport != Stdio {
		return nil, overRate
	}
	// A pipe has no status 429, so there each request is answered with the refusal.
	for _, r := range b.requests {
		if r.id != nil {
			r.refused = overRate
		}
	}
	return b, refused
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

// parse returns a refusal of the whole text.
func (b *Batch) parse(text []byte) *outcome.Refusal {
	if nestsTooDeep(text) {
		return withResponse(refuse(outcome.TooDeep, "Nest JSON at most %d levels deep.", maxNesting), nil)
	}
	b.isArray = jsontext.Value(text).Kind() == '['
	if b.isArray {
		return withResponse(b.parseArray(text), nil)
	}
	r, refused := b.add(text)
	if r.refused != nil && !r.refusedInBand() {
		refused = r.refused
	}
	return withResponse(refused, r.id)
}

// refusedInBand holds for bad params before the stateless revision. They get status 200, and an error in the body.
func (r *request) refusedInBand() bool {
	return r.refused.Reason == outcome.InvalidParams && r.revision != revisionStateless
}

// parseArray leaves a fault in one element to be that element's answer.
func (b *Batch) parseArray(text []byte) *outcome.Refusal {
	var messages []jsontext.Value
	if err := json.Unmarshal(text, &messages); err != nil {
		return notJSON(err)
	}
	if len(messages) == 0 || len(messages) > maxBatch {
		return refuse(outcome.BadBatch, "Send 1 to %d messages in a batch.", maxBatch)
	}
	// No wait would let a batch through that is larger than the burst.
	if burst := b.Grant.Meter.RequestBurst(); len(messages) > burst {
		return refuse(outcome.BadBatch, "Send at most %d messages in a batch (RATE_LIMIT).", burst)
	}
	for _, message := range messages {
		r, refused := b.add(message)
		if r.revision > revisionAssumed || r.method == "initialize" {
			return refuse(outcome.BadBatch, "Send one message at a time: revisions after %s have no batches, and initialize is never in one.", revisionAssumed)
		}
		if refused != nil {
			return refused
		}
	}
	return nil
}

// add reads one message into the batch. It returns a refusal if the message breaks the rules of its revision.
func (b *Batch) add(text []byte) (r *request, refused *outcome.Refusal) {
	r = &request{Peer: &b.Peer}
	b.requests = append(b.requests, r)
	r.refused = r.decode(text)
	r.revision, refused = r.findRevision()
	if r.id != nil && r.method == "tools/call" {
		r.tool = tools.Find(stringOf(r.params.Name))
	}
	if r.tool != nil {
		b.Tools |= r.tool.Set
	}
	b.NeedsResponse = b.NeedsResponse || r.needsResponse()
	b.Notifies = b.Notifies || r.wantsProgress() || r.subscribes()
	return r, refused
}

func (r *request) wantsProgress() bool { return r.tool != nil && validID(r.meta.ProgressToken) }

func (r *request) subscribes() bool {
	return r.method == "subscriptions/listen" && r.revision == revisionStateless
}
