package mcp

import (
	"context"
	"errors"
	"slices"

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
	refused  *outcome.Refusal // its answer, when it is not to run
	tool     *tools.Tool      // of a tools/call

	ctx    context.Context
	cancel context.CancelFunc // of a call

	sink      Sink
	out       *encoder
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
		if client := r.recordClient(r.Params.ClientInfo); session != nil {
			session.setClient(client, r.revision)
		}
	case r.revision == revisionStateless && r.Method != "tools/call":
		r.recordClient(r.Params.Meta.ClientInfo)
	}
}

// recordClient returns the name that the client gives itself, made safe to show.
func (r *request) recordClient(clientInfo jsontext.Value) string {
	var client struct {
		Name    jsontext.Value `json:"name"`
		Version jsontext.Value `json:"version"`
	}
	_ = json.Unmarshal(clientInfo, &client) // a client that cannot name itself is served all the same
	peer := &r.exchange.peer
	return r.exchange.server.recorder.Connected(telemetry.Client{
		Caller: peer.Grant.Name, Transport: peer.Transport, Revision: r.revision, Name: stringOf(client.Name), Version: stringOf(client.Version),
	})
}

// answer puts the response on r.out, and reports whether there is one to send.
func (r *request) answer(sink Sink) (respond bool) {
	if !r.needsResponse() {
		return false
	}
	server, peer := r.exchange.server, &r.exchange.peer
	defer func() {
		if cause := recover(); cause != nil {
			server.recorder.Panicked("request", cause, "caller", peer.Grant.Name)
			r.out.refusal(r.ID, &outcome.Refusal{Reason: outcome.InternalFault}, "")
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
		server.recorder.Refused(telemetry.Refusal{Reason: r.refused.Reason, Caller: peer.Grant.Name, Transport: peer.Transport, Detail: r.summary()})
		if r.refused.Reason == outcome.OverRate && r.tool != nil {
			r.Encode(tools.RateLimited(r.refused.RetryAfter))
		} else {
			r.out.refusal(r.ID, r.refused, "")
		}
	}
	// Shutdown and the timeout end the context too, with other causes, and are answered.
	return r.tool == nil || r.ctx.Err() == nil || !errors.Is(context.Cause(r.ctx), context.Canceled)
}

// The methods that a client may call in any revision of MCP.
var knownMethods = []string{
	"initialize", "ping", "server/discover", "tools/list", "tools/call", "logging/setLevel", "completion/complete",
	"prompts/list", "prompts/get", "resources/list", "resources/templates/list", "resources/read", "resources/subscribe",
	"resources/unsubscribe", "subscriptions/listen", "tasks/list", "tasks/get", "tasks/result", "tasks/cancel",
}

// summary says for the log what was asked for. It holds no argument, and no text of the
// client's but a tool's name, shortened.
func (r *request) summary() string {
	const longestName = 128
	switch name := r.Params.Name; {
	case !slices.Contains(knownMethods, r.Method):
		return "no method of MCP"
	case r.Method == "tools/call" && name != "" && len(name) <= longestName:
		return r.Method + " " + telemetry.Shorten(name)
	}
	return r.Method
}

// Some clients ask for these whatever the capabilities say, and show an error as a failed
// connection. The stateless revision requires that error, and never gets this far.
var emptyResults = map[string]string{
	"ping":                     "",
	"logging/setLevel":         "", // any level holds, since the bridge sends no log messages
	"prompts/list":             `"prompts":[]`,
	"resources/list":           `"resources":[]`,
	"resources/templates/list": `"resourceTemplates":[]`,
}

func (r *request) run() *outcome.Refusal {
	server, peer := r.exchange.server, &r.exchange.peer
	var result string
	switch {
	case r.Method == "tools/call":
		return r.callTool()
	case r.Method == "tools/list" && r.Params.Cursor != "":
		return refuse(outcome.InvalidParams, "Send no cursor: the list has one page.")
	case r.Method == "tools/list":
		server.recorder.ToolsListed(peer.Grant.Name, peer.Transport)
		result = server.catalogue.list(peer.Grant.Tools, r.revision)
	case r.Method == "initialize":
		result = server.catalogue.handshakes[r.revision]
	case r.Method == "server/discover" && r.revision == revisionStateless:
		result = server.catalogue.discovery
	default:
		var known bool
		if result, known = emptyResults[r.Method]; !known {
			return &outcome.Refusal{Reason: outcome.UnknownMethod}
		}
	}
	r.out.result(r.ID, result, server.catalogue.closing(r.revision))
	return nil
}

func (r *request) callTool() *outcome.Refusal {
	arguments, refused := readArguments(r.Params.Arguments)
	if refused != nil {
		return refused
	}
	peer := &r.exchange.peer
	call := tools.Call{Tool: r.tool, Arguments: arguments, Grant: peer.Grant, Transport: peer.Transport, Trace: r.trace(), Output: r}
	call.Grant.TextOnly = call.Grant.TextOnly || r.revision < revisionStructured
	return r.exchange.server.toolbox.Run(r.ctx, call)
}

// trace prefers the message's own to the transport's.
func (r *request) trace() trace.Context {
	given := trace.Context{Parent: stringOf(r.Params.Meta.TraceParent), State: stringOf(r.Params.Meta.TraceState)}
	if !given.Valid() {
		return r.exchange.peer.Trace
	}
	return given
}

func (r *request) Encode(result tools.Result) int {
	r.out.toolResult(r.ID, result, r.exchange.server.catalogue.closing(r.revision))
	return r.out.Len()
}

func (r *request) Progress() {
	if r.wantsProgress() && r.ctx.Err() == nil {
		r.steps++
		r.out.progress(r.Params.Meta.ProgressToken, r.steps)
		r.sink.Notify(r.out.Bytes())
	}
}

func (r *request) OnDelivery(fn func()) { r.delivered = fn }
