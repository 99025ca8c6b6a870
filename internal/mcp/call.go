package mcp

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/outcome"
	"aipibridge/internal/tools"
)

// callTool is the method tools/call.
func (s *Server) callTool(r *request) (Outgoing, *outcome.Refusal) {
	arguments := unwrap(r.params.Arguments)
	if isEmpty(arguments) {
		arguments = nil
	} else if arguments.Kind() != '{' {
		const advice = "Send the arguments as a JSON object that names each member once and nests at most %d levels deep."
		return Outgoing{}, refuse(outcome.InvalidParams, advice, maxNesting)
	}
	grant := r.Grant
	if r.revision < revisionStructured {
		grant.TextOnly = true
	}
	trace := cmp.Or(NewTrace(stringOf(r.meta.TraceParent), stringOf(r.meta.TraceState)), r.Trace)

	reply, refused := s.Toolbox.Run(r.ctx, tools.Call{
		Tool: r.tool, Arguments: arguments, Grant: grant, TraceParent: trace.Parent, TraceState: trace.State,
		Encode:   func(result tools.Result) []byte { return s.encodeToolResult(r, result) },
		Started:  s.Monitor.CallStarted,
		Progress: r.reportProgress,
	})
	if refused != nil {
		return Outgoing{}, refused
	}
	s.Monitor.CallEnded(grant.Name, r.Transport, reply.Call)
	if cancelled(r.ctx) { // MCP forbids a response then
		return Outgoing{}, nil
	}
	return Outgoing{reply.Response, reply.Deliveries}, nil
}

type progress struct {
	Token   jsontext.Value `json:"progressToken"`
	Step    int            `json:"progress"`
	Message string         `json:"message"`
}

func (r *request) reportProgress() {
	if r.wantsProgress() && r.ctx.Err() == nil {
		r.steps++
		r.notify(encodeNotification("notifications/progress", progress{r.meta.ProgressToken, r.steps, "Bot Army is working on it"}))
	}
}
