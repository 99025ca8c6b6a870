package edge

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/mcp"
	"aipibridge/internal/outcome"
	"aipibridge/internal/telemetry"
)

const jsonType = "application/json"

// A refusal is a request turned away before any tool ran. Replicas pass it to each other.
type refusal struct {
	Status     int
	Reason     string
	Remedy     string
	Detail     string // for the log
	Challenge  string
	RetryAfter int            // seconds
	Response   jsontext.Value `json:",omitzero"` // a JSON-RPC error
	Addressed  bool           // the Response has its request's id
}

var (
	noRoute = refusal{Status: http.StatusNotFound, Reason: "not_found",
		Remedy: "Use GET /sse or POST /mcp. To publish them under a path, set PUBLIC_URL."}
	foreignOrigin = refusal{Status: http.StatusForbidden, Reason: "origin_not_allowed",
		Remedy: "Send no Origin header, or have the operator add this origin to ALLOWED_ORIGINS."}
	draining = refusal{Status: http.StatusServiceUnavailable, Reason: "draining", RetryAfter: 1,
		Remedy: "The bridge is shutting down, and nothing was done. Connect again."}
	notPlainJSON = refusal{Status: http.StatusUnsupportedMediaType, Reason: "unsupported_media_type",
		Remedy: "Send uncompressed UTF-8 with Content-Type: application/json."}
	brokenBody = refusal{Status: http.StatusRequestTimeout, Reason: "incomplete_body",
		Remedy: "Send the whole request within " + requestTimeout.String() + "."}
	noSessionID = refusal{Status: http.StatusBadRequest, Reason: "missing_session",
		Remedy: "Post to the URL that the stream's endpoint event gave, with its sessionId."}
	// Also for a session of someone else's.
	noSession = refusal{Status: http.StatusNotFound, Reason: "unknown_session",
		Remedy: "This session has ended, and nothing was done. Open a new stream with GET /sse."}
	streamBehind = refusal{Status: http.StatusTooManyRequests, Reason: "stream_backlog", RetryAfter: 1,
		Remedy: "Read the answers that wait on the stream before sending more."}
)

func wrongMethod(method string, route *Route) *refusal {
	return &refusal{Status: http.StatusMethodNotAllowed, Reason: "method_not_allowed",
		Remedy: "Use " + route.Method + " here. The SSE transport starts with GET /sse, and Streamable HTTP is POST /mcp.",
		Detail: method[:min(len(method), len("OPTIONS"))]}
}

func denied(d *outcome.Refusal) *refusal {
	return &refusal{Status: d.Reason.Status(), Reason: d.Reason.String(), Remedy: d.Advice(), Detail: d.Detail,
		Challenge: d.Challenge, RetryAfter: int(d.RetryAfter.Seconds())}
}

func scopeTooSmall(challenge string) *refusal {
	return &refusal{Status: http.StatusForbidden, Reason: "insufficient_scope", Challenge: challenge,
		Remedy: "Log in again, and grant the scopes that WWW-Authenticate names."}
}

func protocolRefusal(r *mcp.Refusal) *refusal {
	refused := &refusal{Status: http.StatusBadRequest, Reason: r.Reason, Remedy: r.Remedy, Detail: r.Remedy,
		Response: r.Response(), Addressed: r.ID != nil}
	switch r.Code {
	case mcp.CodeUnknownMethod:
		refused.Status = http.StatusNotFound
	case mcp.CodeRateLimited:
		return &refusal{Status: http.StatusTooManyRequests, Reason: r.Reason, Remedy: r.Remedy, RetryAfter: int(r.RetryAfter.Seconds())}
	}
	return refused
}

func (s *Server) refuse(v *visit, r *refusal) {
	reason, _ := outcome.ParseReason(r.Reason)
	record := telemetry.Refusal{Reason: reason, Status: r.Status, Client: v.client, Detail: r.Detail}
	if v.route != nil {
		record.Route = v.route.Path
	}
	if v.caller != nil {
		record.Caller = v.caller.Name
	} else if record.Detail == "" {
		record.Detail = "headers: " + strings.Join(slices.Sorted(maps.Keys(v.request.Header)), ", ")
	}
	s.Recorder.Refused(record)

	if r.Challenge != "" {
		v.Header().Set("WWW-Authenticate", r.Challenge)
	}
	if r.RetryAfter > 0 {
		v.Header().Set("Retry-After", strconv.Itoa(r.RetryAfter))
	}
	v.leaveBodyUnread()
	v.writeJSON(r.Status, r.body())
}

func (r *refusal) body() []byte {
	// Clients hand a response that has an id to a strict parser.
	if r.Addressed {
		return r.Response
	}
	return encode(struct {
		Reason   string         `json:"reason"`
		Remedy   string         `json:"remedy"`
		Response jsontext.Value `json:",embed"`
	}{r.Reason, r.Remedy, r.Response})
}

var jsonHeader = []string{jsonType}

func (v *visit) writeJSON(status int, body []byte) {
	v.Header()["Content-Type"] = jsonHeader
	v.Header()["Content-Length"] = []string{strconv.Itoa(len(body))}
	v.WriteHeader(status)
	_, _ = v.Write(body) // a client that has gone needs no answer
}
