package server

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/monitor"
	"aipibridge/internal/outcome"
)

// An explanation is the body of an HTTP error.
type explanation struct {
	Reason   string         `json:"reason"`
	Remedy   string         `json:"remedy"`
	Response jsontext.Value `json:",embed"`
}

// refuse records a refusal and answers with it.
func (s *Server) refuse(r *request, refused *outcome.Refusal) {
	s.record(r, refused)
	if refused.Challenge != "" {
		r.w.Header().Set("WWW-Authenticate", refused.Challenge)
	}
	if refused.RetryAfter > 0 {
		r.w.Header().Set("Retry-After", strconv.Itoa(int(refused.RetryAfter.Seconds())))
	}
	// Clients hand a response that has an id to a strict parser.
	body := refused.Response
	if !refused.HasID {
		body = encode(explanation{string(refused.Reason), refused.Advice(), refused.Response})
	}
	r.writeJSON(refused.Reason.Status(), body)
}

// What browsers, crawlers and clients in search of a login ask of any server.
var routinePath = regexp.MustCompile(`/favicon\.ico|/apple-touch-icon|/robots\.txt|/\.well-known/`)

// Clients try one transport before the other, and ask /mcp for a stream or to end a session.
var routineProbes = map[string]bool{"POST /sse": true, "GET /mcp": true, "DELETE /mcp": true}

func (s *Server) record(r *request, refused *outcome.Refusal) {
	e := monitor.Event{
		Reason: refused.Reason, Status: refused.Reason.Status(), Detail: refused.Detail, Caller: refused.Caller, Client: s.clientOf(r).String(),
	}
	if r.caller != nil {
		e.Caller = r.caller.Name
	} else if e.Detail == "" {
		e.Detail = headerNames(r.Header)
	}
	if r.route != nil {
		e.Route = r.route.Path
	}
	switch refused.Reason {
	case outcome.NoRoute:
		e.Routine = routinePath.MatchString(r.URL.Path)
	case outcome.MethodNotAllowed:
		e.Routine = routineProbes[r.Method+" "+e.Route]
	case outcome.MissingToken:
		e.Routine = r.UserAgent() == monitor.CheckClient // it sends no token on purpose, to see the refusal
	}
	s.Monitor.Refused(e)
}

// headerNames shows where a client put its token, when the bridge found none. A name
// may itself be a secret that was pasted into the wrong field.
func headerNames(header http.Header) string {
	names := slices.Sorted(maps.Keys(header))
	return "headers: " + monitor.ShortenText(strings.Join(names, " "))
}

// connectionErrors takes net/http's log, which strangers can write to, and which quotes
// parts of their TLS handshakes.
type connectionErrors struct{ monitor *monitor.Monitor }

func (c connectionErrors) Write(line []byte) (int, error) {
	c.monitor.Refused(monitor.Event{Reason: outcome.BadConnection, Detail: monitor.ShortenText(strings.TrimSpace(string(line)))})
	return len(line), nil
}
