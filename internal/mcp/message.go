package mcp

import (
	"bytes"
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/outcome"
)

const maxIDBytes = 256

// A message is whatever a client sends. The decoder matches names exactly and refuses
// duplicates, so it has one reading. Its members stay raw, so that one of the wrong
// type does not keep the id from being read.
type message struct {
	JSONRPC jsontext.Value `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"` // echoed as it was spelled
	Method  jsontext.Value `json:"method"`
	Params  object         `json:"params"`
	Result  jsontext.Value `json:"result"`
	Error   jsontext.Value `json:"error"`
}

// params has the parameters of every method.
type params struct {
	Name            jsontext.Value `json:"name"`
	Arguments       jsontext.Value `json:"arguments"`
	Cursor          jsontext.Value `json:"cursor"`
	ProtocolVersion jsontext.Value `json:"protocolVersion"`
	ClientInfo      jsontext.Value `json:"clientInfo"`
	RequestID       jsontext.Value `json:"requestId"`
	Meta            object         `json:"_meta"`
}

type meta struct {
	Revision      jsontext.Value `json:"io.modelcontextprotocol/protocolVersion"`
	Capabilities  jsontext.Value `json:"io.modelcontextprotocol/clientCapabilities"`
	ClientInfo    jsontext.Value `json:"io.modelcontextprotocol/clientInfo"`
	ProgressToken jsontext.Value `json:"progressToken"`
	TraceParent   jsontext.Value `json:"traceparent"`
	TraceState    jsontext.Value `json:"tracestate"`
}

// decode fills the request from its text. Afterwards r.id is set only if it can be echoed.
func (r *request) decode(text []byte) *outcome.Refusal {
	m := message{Params: object{into: &r.params}}
	r.params.Meta.into = &r.meta
	err := json.Unmarshal(text, &m)
	if _, notObject := errors.AsType[*json.SemanticError](err); err != nil && !notObject {
		return notJSON(err)
	}
	r.method = stringOf(m.Method)

	isJSONRPC := stringOf(m.JSONRPC) == "2.0"
	hasAnswer := m.Result != nil || m.Error != nil
	if isJSONRPC && isEmpty(m.Method) && hasAnswer {
		return nil // a response, though the bridge asks nothing
	}
	// Some serialisers write every member that they know, null or not.
	nullForAbsent := m.ID.Kind() == 'n' && strings.HasPrefix(r.method, "notifications/")
	if m.ID != nil && !nullForAbsent {
		if !validID(m.ID) {
			return refuse(outcome.InvalidRequest, "Give a request an id that is a string or a number, of at most %d bytes.", maxIDBytes)
		}
		r.id = m.ID
	}
	if !isJSONRPC || r.method == "" || present(m.Result) || present(m.Error) {
		return refuse(outcome.InvalidRequest, `Send a JSON-RPC message, with "jsonrpc":"2.0" and a method.`)
	}
	ignoredCursor := r.method != "tools/list" && r.params.Cursor.Kind() == '"'
	switch {
	case r.id == nil: // a notification is not told of its params
	case m.Params.wrongType || r.params.Meta.wrongType:
		return refuse(outcome.InvalidParams, "Send params and _meta as JSON objects.")
	case !isEmpty(r.params.Cursor) && !ignoredCursor:
		return refuse(outcome.InvalidParams, "Leave out /params/cursor: every list has one page.")
	}
	return nil
}

// notJSON leaves out the decoder's own words, which quote the body.
func notJSON(err error) *outcome.Refusal {
	if errors.Is(err, jsontext.ErrDuplicateName) {
		return refuse(outcome.NotJSON, "Name each member of an object once.")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return refuse(outcome.NotJSON, "%s It goes wrong at byte %d.", outcome.NotJSON.Advice(), syntax.ByteOffset)
	}
	return &outcome.Refusal{Reason: outcome.NotJSON}
}

func validID(id jsontext.Value) bool {
	switch id.Kind() {
	case '"':
		return len(id) <= maxIDBytes+len(`""`)
	case '0':
		return len(id) <= maxIDBytes
	}
	return false
}

// sameID holds for two spellings of one string, and never for "1" and 1.
func sameID(a, b jsontext.Value) bool {
	if a.Kind() == '"' && b.Kind() == '"' {
		return stringOf(a) == stringOf(b)
	}
	return bytes.Equal(a, b)
}
