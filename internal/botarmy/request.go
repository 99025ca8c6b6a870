package botarmy

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"

	"aipibridge/internal/natsclient"
	"aipibridge/internal/outcome"
)

// A request has been sent, and has a slot in the backlog until it is answered or lost.
type request struct {
	client  *Client
	pending *natsclient.Pending
	slot    *slot
}

// send sends a message once. Its failures are all certain.
func (r *Requester) send(ctx context.Context, message natsclient.Request, body any) (request, *outcome.Failure) {
	c := r.Client
	encoded, err := json.Marshal(body)
	if err != nil {
		panic(err)
	}
	message.Body = encoded
	message.Header = nats.Header{"x-correlation-id": {r.CorrelationID}}
	if r.TraceParent != "" {
		message.Header.Set("traceparent", r.TraceParent)
	}
	if r.TraceState != "" {
		message.Header.Set("tracestate", r.TraceState)
	}

	s, failed := c.backlog.admit(r, message.Subject)
	if failed != nil {
		return request{}, failed
	}
	if isInterim := message.Interim; isInterim != nil {
		message.Interim = func(reply []byte) bool {
			c.backlog.answered(s) // no other reply need follow
			return isInterim(reply)
		}
	}
	pending, notSent := c.broker.Send(ctx, message)
	if notSent != nil {
		c.backlog.remove(s)
		return request{}, linkFailure(notSent)
	}
	return request{c, pending, s}, nil
}

// errNoReply leaves a request open: wait again, or leave it.
var errNoReply = outcome.Fail(outcome.Timeout, natsclient.ErrNoReply.Error())

// wait returns the reply, or errNoReply when ctx ends first.
func (q request) wait(ctx context.Context) ([]byte, *outcome.Failure) {
	body, lost := q.pending.Wait(ctx)
	switch lost {
	case nil:
		q.client.backlog.answered(q.slot)
		return body, nil
	case natsclient.ErrNoReply:
		return nil, errNoReply
	case natsclient.ErrNoResponders, natsclient.ErrServiceError:
		q.client.monitor.BotArmyState(q.slot.subject, lost.Error())
	}
	q.client.backlog.remove(q.slot)
	return nil, linkFailure(lost)
}

// leave lets go of an open request. Bot Army works on it all the same, so it keeps
// its slot until the reply comes or the backlog gives it up for lost.
func (q request) leave() {
	ctx, stop := context.WithCancel(context.Background())
	q.client.backlog.onFree(q.slot, stop)
	go func() {
		defer q.pending.Abandon()
		if body, failed := q.wait(ctx); failed == nil {
			_ = read(q.client, q.slot.subject, body, anyStatus, func(*reply[struct{}]) *outcome.Failure { return nil })
		}
	}()
}

func linkFailure(lost *natsclient.Failure) *outcome.Failure {
	failed := &outcome.Failure{Outcome: outcome.Timeout, Detail: lost.Error(), Certain: lost.NotSent}
	switch {
	case lost == natsclient.ErrOversized:
		failed.Outcome = outcome.InvalidArguments
	case lost.NotSent:
		failed.Outcome = outcome.Unavailable
	case lost == natsclient.ErrServiceError:
		failed.Outcome = outcome.BadReply
	}
	return failed
}

// fetch makes a request that is safe to repeat, and returns the reply unread. If the
// reply is a job, it returns the job's result.
func (r *Requester) fetch(ctx context.Context, subject string, body any) ([]byte, *outcome.Failure) {
	first, failed := r.askLeader(ctx, subject, body)
	if failed != nil {
		return nil, failed
	}
	result, failed := r.Await(ctx, r.Client.jobIn(subject, first), func() {})
	if failed != nil && failed.Outcome == outcome.StillWorking {
		return nil, errNoReply // nothing keeps this job: late tasks or dice would be stale
	}
	return result, failed
}

// askLeader makes a request that is safe to repeat, and does not settle for a standby's refusal.
func (r *Requester) askLeader(ctx context.Context, subject string, body any) ([]byte, *outcome.Failure) {
	answer, failed := r.roundTrip(ctx, natsclient.Request{Subject: subject}, body)
	if failed != nil || !fromStandby(answer) {
		return answer, failed
	}
	// The leader gets the request too, and its reply may follow the standby's.
	ctx, cancel := context.WithTimeout(ctx, leaderTime)
	defer cancel()
	if fromLeader, failed := r.roundTrip(ctx, natsclient.Request{Subject: subject, Interim: fromStandby}, body); failed == nil {
		return fromLeader, nil
	}
	return answer, nil
}

const leaderTime = 500 * time.Millisecond

func (r *Requester) roundTrip(ctx context.Context, message natsclient.Request, body any) ([]byte, *outcome.Failure) {
	q, failed := r.send(ctx, message, body)
	if failed != nil {
		return nil, failed
	}
	answer, failed := q.wait(ctx)
	if failed == nil || !failed.Certain {
		r.Waited += time.Since(q.slot.sent)
	}
	if failed == errNoReply {
		r.Client.noReply(message.Subject)
		q.leave()
	}
	return answer, failed
}

// An evidence takes what it needs from a reply that does not refuse, or says what is missing.
type evidence[Fields any] func(*reply[Fields]) *outcome.Failure

// read decides what a reply proves, and records how Bot Army did.
func read[Fields any](c *Client, subject string, body []byte, accepted status, take evidence[Fields]) *outcome.Failure {
	r, failed := decode[Fields](body, subject, accepted)
	if failed == nil {
		failed = take(r)
	}
	c.observe(subject, failed)
	return failed
}

func (c *Client) observe(subject string, failed *outcome.Failure) {
	fault := ""
	if failed != nil {
		unexplained := failed.Outcome == outcome.Rejected && !failed.Certain
		if failed.Outcome.Fault() || unexplained {
			fault = failed.Detail
		}
	}
	c.monitor.BotArmyState(subject, fault)
}

// noReply records that a request has not been answered, unless the link is to blame.
func (c *Client) noReply(subject string) {
	if c.broker.Connected() {
		c.monitor.BotArmyState(subject, errNoReply.Detail)
	}
}
