package tools

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
	"github.com/nats-io/nats.go"

	"aipibridge/internal/access"
	"aipibridge/internal/botarmy"
	"aipibridge/internal/ledger"
	"aipibridge/internal/natsclient"
	"aipibridge/internal/outcome"
	"aipibridge/internal/telemetry"
	"aipibridge/internal/trace"
)

// Correlation ids are no secret, so their randomness may be drawn in bulk.
func init() { uuid.EnableRandPool() }

// A Toolbox runs calls. It is safe for concurrent use.
type Toolbox struct {
	nats     *botarmy.Client
	ledger   *ledger.Ledger
	recorder *telemetry.Recorder
	jobs     *jobs
}

// New returns a toolbox that reaches Bot Army through the client.
func New(client *botarmy.Client, writes *ledger.Ledger, recorder *telemetry.Recorder) *Toolbox {
	return &Toolbox{nats: client, ledger: writes, recorder: recorder, jobs: newJobs()}
}

// A Call is one use of a tool that its caller was granted.
type Call struct {
	Tool      *Tool
	Arguments jsontext.Value // an object, or empty
	Grant     access.Grant
	Transport string
	Trace     trace.Context
	Output    Output
}

// An Output takes what a call has to say, in its caller's protocol.
type Output interface {
	// Encode makes r the call's result, in place of any earlier one, and returns
	// the size of the whole response.
	Encode(r Result) int
	// Progress says that the call is still at work.
	Progress()
	// OnDelivery asks that fn be called when the result is handed to the caller.
	OnDelivery(fn func())
}

// call is a Call under way.
type call struct {
	Call
	box           *Toolbox
	args          arguments
	room          int // for the whole response, in bytes
	correlationID string
	backend       time.Duration // spent waiting for Bot Army
	repeat        bool
}

// Run runs a call within its caller's limits, encodes its result and records it.
// The context comes from the grant's WithTimeout.
// It refuses a tool that the caller was not given just as one that does not exist.
func (b *Toolbox) Run(ctx context.Context, request Call) *outcome.Refusal {
	if request.Tool == nil || request.Grant.Tools&request.Tool.Set == 0 {
		granted := strings.Join(request.Grant.Tools.Names(), ", ")
		return &outcome.Refusal{Reason: outcome.UnknownTool, Message: "Unknown tool. The tools are: " + granted + "."}
	}
	began := time.Now()
	c := &call{Call: request, box: b, room: request.Grant.Meter.Limits().ResultBytes, correlationID: uuid.NewString()}
	b.recorder.CallStarted()

	record := telemetry.Call{Caller: c.Grant.Name, Tool: c.Tool.Name, Transport: c.Transport, Outcome: outcome.OK, CorrelationID: c.correlationID}
	if failed := c.attempt(ctx); failed != nil {
		c.fit(failed.answer())
		record.Outcome, _ = outcome.Parse(failed.reason)
		record.Detail = failed.detail
		if failed.reason != outcomeUnknown && errors.Is(context.Cause(ctx), context.Canceled) {
			record.Outcome, record.Detail = outcome.Cancelled, ""
		}
	}
	record.Repeat, record.Backend, record.Duration = c.repeat, c.backend, time.Since(began)
	b.recorder.CallEnded(record)
	return nil
}

func (c *call) attempt(ctx context.Context) (failed *failure) {
	defer func() {
		if cause := recover(); cause != nil {
			c.box.recorder.Log().Error("call panicked", "correlation_id", c.correlationID, "error", fmt.Sprint(cause), "stack", string(debug.Stack()))
			failed = fail(internalError, "the bridge has a fault")
		}
	}()
	if failed = c.args.read(c.Tool.params, c.Arguments); failed != nil {
		return failed
	}
	if !c.Grant.Meter.BeginCall() {
		return overLimit("this caller has too many calls in flight (MAX_CALLS)", time.Second)
	}
	defer c.Grant.Meter.EndCall()
	result, failed := c.Tool.run(ctx, c)
	if failed == nil {
		c.fit(result)
	}
	return failed
}

// send passes a request to Bot Army. Requests are structs, so only the keys that a
// tool declares can reach it.
func (c *call) send(ctx context.Context, subject string, request any, patient bool) ([]byte, *failure) {
	body, err := json.Marshal(request)
	if err != nil {
		panic(err)
	}
	header := nats.Header{"x-correlation-id": {c.correlationID}}
	c.Trace.AddTo(header)
	reply, lost := c.box.nats.Request(ctx, natsclient.Request{Subject: subject, Header: header, Body: body, SurvivesReconnect: patient})
	switch {
	case lost == nil:
		return reply, nil
	case lost == natsclient.ErrOversized:
		return nil, &failure{reason: invalidArguments, detail: lost.Error(), certain: true}
	case lost.NotSent:
		return nil, &failure{reason: unavailable, detail: lost.Error(), certain: true}
	case lost == natsclient.ErrServiceError:
		return nil, fail(badReply, lost.Error())
	}
	return nil, fail(timeout, lost.Error())
}

// ask sends a request that is safe to repeat, and reads the reply.
func ask[Fields any](ctx context.Context, c *call, subject string, request any) (*reply[Fields], *failure) {
	began := time.Now()
	body, failed := c.send(ctx, subject, request, false)
	if failed == nil || !failed.certain {
		c.backend += time.Since(began)
	}
	if failed != nil {
		return nil, failed
	}
	return readReply[Fields](body)
}
