package edge

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/outcome"
	"aipibridge/internal/telemetry"
)

// refuse records a refusal and answers with it.
func (s *Server) refuse(r *request, refused *outcome.Refusal) {
	s.Recorder.Refused(r.record(refused))
	if refused.Challenge != "" {
		r.w.Header().Set("WWW-Authenticate", refused.Challenge)
	}
	if refused.RetryAfter > 0 {
		r.w.Header().Set("Retry-After", strconv.Itoa(int(refused.RetryAfter.Seconds())))
	}
	// Clients hand a response that has an id to a strict parser.
	body := refused.Response
	if !refused.HasID {
		body = encode(explanation{refused.Reason.String(), refused.Advice(), refused.Response})
	}
	r.writeJSON(refused.Reason.Status(), body)
}

// An explanation is the body of an HTTP error.
type explanation struct {
	Reason   string         `json:"reason"`
	Remedy   string         `json:"remedy"`
	Response jsontext.Value `json:",embed"`
}

func encode(plainStruct any) []byte {
	text, _ := json.Marshal(plainStruct) // the bridge's own words always encode
	return text
}

// What browsers, crawlers and clients in search of a login ask of any server.
var routinePaths = []string{"/favicon.ico", "/apple-touch-icon", "/robots.txt", "/.well-known/"}

func (r *request) record(refused *outcome.Refusal) telemetry.Refusal {
	record := telemetry.Refusal{Reason: refused.Reason, Status: refused.Reason.Status(), Detail: refused.Detail,
		Caller: refused.Caller, Client: r.client, ClaimsCheck: r.UserAgent() == telemetry.CheckClient}
	if r.caller != nil {
		record.Caller = r.caller.Name
	} else if record.Detail == "" {
		record.Detail = loggableHeaders(r.Header)
	}
	for _, path := range routinePaths {
		if refused.Reason == outcome.NoRoute && strings.Contains(r.URL.Path, path) {
			record.Route, record.Routine = path, true
		}
	}
	if r.route != nil {
		record.Route = r.route.Path
	}
	// Clients try one transport before the other, and ask /mcp for a stream or to end a session.
	if refused.Reason == outcome.MethodNotAllowed {
		record.Routine = record.Route == "/sse" && r.Method == http.MethodPost ||
			record.Route == "/mcp" && (r.Method == http.MethodGet || r.Method == http.MethodDelete)
	}
	return record
}
