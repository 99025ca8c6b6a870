package tools

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"aipibridge/internal/access"
	"aipibridge/internal/botarmy"
	"aipibridge/internal/ledger"
	"aipibridge/internal/outcome"
	"aipibridge/internal/telemetry"
	"aipibridge/internal/trace"
)

// A Toolbox runs calls. It is safe for concurrent use.
type Toolbox struct {
	army     *botarmy.Client
	ledger   *ledger.Ledger
	recorder *telemetry.Recorder
	jobs     *jobs
}

// New returns a toolbox that reaches Bot Army through the client.
func New(army *botarmy.Client, writes *ledger.Ledger, recorder *telemetry.Recorder) *Toolbox {
	return &Toolbox{army: army, ledger: writes, recorder: recorder, jobs: newJobs()}
}

// A Call is one use of a tool.
type Call struct {
	Tool      *Tool          // nil for a name that no tool has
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
	// OnDelivery asks that fn be called when the result has been written to the caller.
	OnDelivery(fn func())
}

// call is a Call under way.
type call struct {
	Call
	box      *Toolbox
	army     botarmy.Requester
	args     arguments
	room     int // for the whole response, in bytes
	warnings []string
	repeat   bool
	repeatOf string // the correlation id of the unknown write that it repeats
}

// Run runs a call within its caller's limits, encodes its result and records it.
// The context comes from the grant's WithTimeout. Run refuses a tool that the caller
// was not given just as it does one that does not exist.
func (b *Toolbox) Run(ctx context.Context, request Call) *outcome.Refusal {
	if request.Tool == nil || request.Grant.Tools&request.Tool.Set == 0 {
		granted := strings.Join(request.Grant.Tools.Names(), ", ")
		return &outcome.Refusal{Reason: outcome.UnknownTool, Message: "Unknown tool. The tools are: " + granted + "."}
	}
	began, limits := time.Now(), request.Grant.Meter.Limits()
	c := &call{Call: request, box: b, room: limits.ResultBytes, army: botarmy.Requester{
		Client: b.army, Caller: request.Grant.Name, MaxCalls: limits.Calls,
		Writing:       request.Tool.Set&access.Writes != 0,
		CorrelationID: uuid.NewString(), Trace: request.Trace,
	}}
	b.recorder.CallStarted()

	record := telemetry.Call{Caller: c.Grant.Name, Tool: c.Tool.Name, Transport: c.Transport, Outcome: outcome.OK, CorrelationID: c.army.CorrelationID}
	if failed := c.attempt(ctx); failed != nil {
		record.Outcome, record.Detail = failed.Outcome, failed.Detail
		record.Code = failed.Code
		if failed.Outcome != outcome.Unknown && errors.Is(context.Cause(ctx), context.Canceled) {
			record.Outcome, record.Detail = outcome.Cancelled, ""
		}
	}
	record.Repeat, record.Backend, record.Duration = c.repeat, c.army.Waited, time.Since(began)
	record.RepeatOf = c.repeatOf
	b.recorder.CallEnded(record)
	return nil
}

// attempt encodes the result, whatever happens.
func (c *call) attempt(ctx context.Context) (failed *outcome.Failure) {
	defer func() {
		if cause := recover(); cause != nil {
			failed = c.panicked(cause)
			c.fit(answer{}, failed)
		}
	}()
	a, failed := c.run(ctx)
	c.fit(a, failed)
	return failed
}

func (c *call) run(ctx context.Context) (answer, *outcome.Failure) {
	if failed := c.args.read(c.Tool.params, c.Arguments); failed != nil {
		return answer{}, failed
	}
	if !c.Grant.Meter.BeginCall() {
		return answer{}, outcome.OverLimit("this caller has too many calls in flight (MAX_CALLS)", time.Second)
	}
	defer c.Grant.Meter.EndCall()
	return c.Tool.run(ctx, c)
}

func (c *call) panicked(cause any) *outcome.Failure {
	c.box.recorder.Panicked("call", cause, "correlation_id", c.army.CorrelationID)
	return outcome.Fail(outcome.InternalError, "the bridge has a fault")
}

// RateLimited is the result of a call that came over its caller's request rate.
func RateLimited(wait time.Duration) Result {
	return Result{Text: outcome.OverLimit("this caller sends too many requests (RATE_LIMIT)", wait).Error(), IsError: true}
}
