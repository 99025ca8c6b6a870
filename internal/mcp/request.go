package mcp

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/outcome"
	"aipibridge/internal/telemetry"
	"aipibridge/internal/tools"
	"aipibridge/internal/trace"
)

// A request is one message of an exchange, and the tools.Output of its call.
type request struct {
	message
	exchange *Exchange
	revision string
	refused  *Refusal    // its answer, when it is not to run
	tool     *tools.Tool // of a tools/call

	ctx    context.Context
	cancel context.CancelFunc // of a call

	sink      Sink
	wire      *wire
	steps     int
	delivered func()
}

func (r *request) needsResponse() bool { return r.isRequest() || r.refused != nil }

func (r *request) wantsProgress() bool { return r.tool != nil && validID(r.Params.Meta.ProgressToken) }

func (r *request) begin(ctx context.Context) {
	r.ctx = ctx
	session := r.exchange.peer.Session
	switch {
	case r.refused != nil:
	case r.Method == "notifications/cancelled" && session != nil:
		// Without a session, one client's id could name another's call.
		session.cancel(r.Params.RequestID)
	case !r.isRequest():
	case r.tool != nil:
		if r.ctx, r.cancel = r.exchange.peer.Grant.WithTimeout(ctx); session != nil {
			session.add(r)
		}
	case r.Method == "initialize":
		if client := r.greet(r.Params.ClientInfo); session != nil {
			session.introduce(client, r.revision)
		}
	case r.revision == revisionStateless && r.Method != "tools/call":
		r.greet(r.Params.Meta.ClientInfo)
	}
}

// greet records who has come, and returns the name that it gives itself.
func (r *request) greet(clientInfo jsontext.Value) string {
	var client struct {
		Name    jsontext.Value `json:"name"`
		Version jsontext.Value `json:"version"`
	}
	_ = json.Unmarshal(clientInfo, &client) // a client that cannot name itself is served all the same
	peer, name := &r.exchange.peer, stringOf(client.Name)
	r.exchange.server.recorder.Connected(telemetry.Client{
		Caller: peer.Grant.Name, Transport: peer.Transport, Revision: r.revision, Name: name, Version: stringOf(client.Version),
	})
	return fmt.Sprintf("%.64s", name)
}

// answer puts the response on r.wire, and reports whether there is one to send.
func (r *request) answer(sink Sink) (respond bool) {
	if !r.needsResponse() {
		return false
	}
	server, peer := r.exchange.server, &r.exchange.peer
	defer func() {
		if cause := recover(); cause != nil {
			server.recorder.Log().Error("request panicked", "error", fmt.Sprint(cause), "stack", string(debug.Stack()))
			r.wire.refusal(r.ID, refuse(codeInternal, "internal_error", "The bridge has a fault: tell the operator."))
			respond = true
		}
		if r.cancel != nil {
			r.cancel()
			if peer.Session != nil {
				peer.Session.remove(r)
			}
		}
	}()

	r.sink = sink
	if r.refused == nil {
		r.refused = r.run()
	}
	if r.refused != nil {
		reason, _ := outcome.ParseReason(r.refused.Reason)
		server.recorder.Refused(telemetry.Refusal{Reason: reason, Caller: peer.Grant.Name, Transport: peer.Transport, Detail: r.summary()})
		if r.refused.Code == CodeRateLimited && r.tool != nil {
			r.Encode(tools.RateLimited(r.refused.RetryAfter))
		} else {
			r.wire.refusal(r.ID, r.refused)
		}
	}
	// Shutdown and the timeout end the context too, with other causes, and are answered.
	return r.ctx.Err() == nil || !errors.Is(context.Cause(r.ctx), context.Canceled)
}

// summary says what was asked for, and holds no argument.
func (r *request) summary() string {
	return strings.TrimSpace(fmt.Sprintf("%.64s %.64s", r.Method, r.Params.Name))
}

func (r *request) run() *Refusal {
	catalogue := r.exchange.server.catalogue
	var result string
	switch {
	case r.Method == "tools/call":
		return r.callTool()
	case r.Method == "tools/list" && r.Params.Cursor != "":
		return invalidParams("Send no cursor: the list has one page.")
	case r.Method == "tools/list":
		result = catalogue.list(r.exchange.peer.Grant.Tools, r.revision)
	case r.Method == "initialize":
		result = catalogue.handshakes[r.revision]
	case r.Method == "server/discover" && r.revision == revisionStateless:
		result = catalogue.discovery
	case r.Method != "ping":
		return unknownMethod()
	}
	r.wire.result(r.ID, result, catalogue.closing(r.revision))
	return nil
}

func (r *request) callTool() *Refusal {
	peer := &r.exchange.peer
	call := tools.Call{Tool: r.tool, Grant: peer.Grant, Transport: peer.Transport, Trace: peer.Trace, Output: r}
	if r.Params.Arguments.Kind() == '{' {
		call.Arguments = r.Params.Arguments
	} else if present(r.Params.Arguments) {
		return invalidParams("Send the arguments as a JSON object.")
	}
	if given := (trace.Context{Parent: stringOf(r.Params.Meta.TraceParent), State: stringOf(r.Params.Meta.TraceState)}); given.Valid() {
		call.Trace = given
	}
	if refusal := r.exchange.server.toolbox.Run(r.ctx, call); refusal != nil {
		return refuse(codeInvalidParams, refusal.Reason.String(), refusal.Advice())
	}
	return nil
}

func (r *request) Encode(result tools.Result) int {
	if r.revision < revisionStructured {
		result.Data = nil
	}
	r.wire.toolResult(r.ID, result, r.exchange.server.catalogue.closing(r.revision))
	return r.wire.Len()
}

func (r *request) Progress() {
	if r.wantsProgress() && r.ctx.Err() == nil {
		r.steps++
		r.wire.progress(r.Params.Meta.ProgressToken, r.steps)
		r.sink.Notify(r.wire.Bytes())
	}
}

func (r *request) OnDelivery(fn func()) { r.delivered = fn }
