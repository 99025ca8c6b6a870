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
)

// A Toolbox runs calls. It is safe for concurrent use.
type Toolbox struct {
	army     *botarmy.Client
	ledger   *ledger.Ledger
	jobs     *jobs
	panicked func(where string, cause any)
}

// New returns a toolbox that reaches Bot Army through the client.
func New(army *botarmy.Client, writes *ledger.Ledger, panicked func(where string, cause any)) *Toolbox {
	return &Toolbox{army: army, ledger: writes, jobs: newJobs(), panicked: panicked}
}

// A Call is one use of a tool.
type Call struct {
	Tool      *Tool          // nil for a name that no tool has
	Arguments jsontext.Value // a valid object, or empty
	Grant     access.Grant

	TraceParent, TraceState string // valid, or empty

	// Encode turns a result into the whole response, whose size the caller's limit bounds.
	Encode func(Result) []byte
	// Started is called once the caller is known to have the tool, and Progress while it is still at work.
	Started, Progress func()
}

// A Reply is how a call ended.
type Reply struct {
	outcome.Call
	Response []byte
	// Deliveries are for outcome.Deliver, through which the response is to be written.
	Deliveries []*outcome.Delivery
}

// call is a Call under way.
type call struct {
	Call
	arguments
	box      *Toolbox
	army     botarmy.Requester
	room     int // for the whole response, in bytes
	warnings []string
	reply    Reply
}

// Run runs a call within its caller's limits, until the deadline that ctx must have. It refuses a tool that the caller was not
// given just as it does one that does not exist.
func (b *Toolbox) Run(ctx context.Context, request Call) (*Reply, *outcome.Refusal) {
	if request.Tool == nil || request.Grant.Tools&request.Tool.Set == 0 {
		granted := strings.Join(request.Grant.Tools.Names(), ", ")
		return nil, &outcome.Refusal{Reason: outcome.UnknownTool, Message: "Unknown tool. The tools are: " + granted + "."}
	}
	request.Started()
	began := time.Now()
	limits := request.Grant.Meter.Limits()
	c := &call{Call: request, box: b, room: limits.ResultBytes, army: botarmy.Requester{
		Client: b.army, Caller: request.Grant.Name, MaxCalls: limits.Calls, Writing: request.Tool.Set&access.Writes != 0,
		CorrelationID: uuid.NewString(), TraceParent: request.TraceParent, TraceState: request.TraceState,
	}}
	failed := c.attempt(ctx)

	reply := &c.reply
	reply.Tool = c.Tool.Name
	reply.CorrelationID = c.army.CorrelationID
	reply.Backend = c.army.Waited
	reply.Duration = time.Since(began)
	switch {
	case failed == nil:
		reply.Outcome = outcome.OK
	case failed.Outcome != outcome.Unknown && errors.Is(context.Cause(ctx), context.Canceled):
		reply.Outcome = outcome.Cancelled
	default:
		reply.Outcome = failed.Outcome
		reply.Detail = failed.Detail
		reply.Code = failed.Code
	}
	return reply, nil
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

// newDelivery returns a delivery of this call's response.
func (c *call) newDelivery() *outcome.Delivery {
	d := new(outcome.Delivery)
	c.reply.Deliveries = append(c.reply.Deliveries, d)
	return d
}

func (c *call) run(ctx context.Context) (answer, *outcome.Failure) {
	if failed := c.read(c.Tool.params, c.Arguments); failed != nil {
		return answer{}, failed
	}
	if !c.Grant.Meter.BeginCall() {
		return answer{}, outcome.OverLimit("this caller has too many calls in flight (MAX_CALLS)", time.Second)
	}
	defer c.Grant.Meter.EndCall()
	return c.Tool.run(ctx, c)
}

func (c *call) panicked(cause any) *outcome.Failure {
	c.box.panicked("call "+c.army.CorrelationID, cause)
	return outcome.Fail(outcome.InternalError, "the bridge has a fault")
}

// RateLimited is the result of a call that came over its caller's request rate.
func RateLimited(wait time.Duration) Result {
	return Result{Text: outcome.OverLimit("this caller sends too many requests (RATE_LIMIT)", wait).Error(), IsError: true}
}
