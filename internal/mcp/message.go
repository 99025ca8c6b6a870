package mcp

import (
	"bytes"
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/outcome"
)

const (
	maxNesting = 32
	maxBatch   = 16
	maxIDBytes = 256
)

// A message is whatever a client sends, with the parameters of every method. The
// decoder matches names exactly and refuses duplicates, so it has one reading.
type message struct {
	envelope
	Params params `json:"params"`
}

type envelope struct {
	JSONRPC string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"` // echoed as it was spelled
	Method  string         `json:"method"`
	Result  jsontext.Value `json:"result"`
	Error   jsontext.Value `json:"error"`
}

type params struct {
	Name            string         `json:"name"`
	Arguments       jsontext.Value `json:"arguments"`
	Cursor          cursor         `json:"cursor"`
	ProtocolVersion jsontext.Value `json:"protocolVersion"`
	ClientInfo      jsontext.Value `json:"clientInfo"`
	RequestID       jsontext.Value `json:"requestId"`
	Meta            meta           `json:"_meta"`
}

type cursor string

type meta struct {
	Revision      jsontext.Value `json:"io.modelcontextprotocol/protocolVersion"`
	Capabilities  jsontext.Value `json:"io.modelcontextprotocol/clientCapabilities"`
	ClientInfo    jsontext.Value `json:"io.modelcontextprotocol/clientInfo"`
	ProgressToken jsontext.Value `json:"progressToken"`
	TraceParent   jsontext.Value `json:"traceparent"`
	TraceState    jsontext.Value `json:"tracestate"`
}

// isRequest is false for a notification and for a client's response: neither is answered.
func (m *message) isRequest() bool { return m.ID != nil && m.Method != "" }

// split returns the messages of a body, and whether they came as a batch.
func split(body []byte) (messages []jsontext.Value, batch bool, refused *outcome.Refusal) {
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	if nestsTooDeep(body) {
		return nil, false, refuse(outcome.TooDeep, "Nest JSON at most %d levels deep.", maxNesting)
	}
	if jsontext.Value(body).Kind() != '[' {
		return []jsontext.Value{body}, false, nil
	}
	if err := json.Unmarshal(body, &messages); err != nil {
		return nil, true, notJSON(err)
	}
	if len(messages) == 0 || len(messages) > maxBatch {
		return nil, true, refuse(outcome.BadBatch, "Send 1 to %d messages in a batch.", maxBatch)
	}
	return messages, true, nil
}

func nestsTooDeep(body []byte) bool {
	if bytes.Count(body, []byte("{"))+bytes.Count(body, []byte("[")) <= maxNesting {
		return false
	}
	for d := jsontext.NewDecoder(bytes.NewBuffer(body)); d.StackDepth() <= maxNesting; {
		if _, err := d.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

// read fills m. Afterwards m.ID is set only if it can be echoed.
func (m *message) read(text []byte) *outcome.Refusal {
	var refused *outcome.Refusal
	if json.Unmarshal(text, m) != nil {
		refused = m.readLeniently(text)
	}
	// Some serialisers write every member that they know, null or not.
	if m.ID.Kind() == 'n' && strings.HasPrefix(m.Method, "notifications/") {
		m.ID = nil
	}
	switch {
	case refused != nil && refused.Reason != outcome.InvalidParams:
	case m.JSONRPC == "2.0" && m.Method == "" && (m.Result != nil || m.Error != nil):
		m.ID, refused = nil, nil // a response, though the bridge asks nothing
	case m.ID != nil && !validID(m.ID):
		refused = refuse(outcome.InvalidRequest, "Give a request an id that is a string or a number, of at most %d bytes.", maxIDBytes)
	case m.JSONRPC != "2.0" || m.Method == "" || present(m.Result) || present(m.Error):
		refused = refuse(outcome.InvalidRequest, `Send a JSON-RPC message, with "jsonrpc":"2.0" and a method.`)
	case m.ID == nil:
		refused = nil // a notification is not told of its params
	}
	if !validID(m.ID) {
		m.ID = nil
	}
	return refused
}

// readLeniently is the slower second try, which takes an empty value of the wrong kind for
// an absent one. If the text is still no message, it reads what it can for the refusal.
func (m *message) readLeniently(text []byte) *outcome.Refusal {
	*m = message{}
	err := json.Unmarshal(text, m, emptyIsAbsent)
	if err == nil {
		return nil
	}
	*m = message{}
	if err := json.Unmarshal(text, new(jsontext.Value)); err != nil {
		return notJSON(err)
	}
	if mistyped, ok := errors.AsType[*json.SemanticError](err); ok && json.Unmarshal(text, &m.envelope) == nil {
		return refuse(outcome.InvalidParams, "Give %s its proper type.", mistyped.JSONPointer)
	}
	var onlyID struct {
		ID jsontext.Value `json:"id"`
	}
	_ = json.Unmarshal(text, &onlyID) // what is not an object has none
	m.envelope = envelope{ID: onlyID.ID}
	return refuse(outcome.InvalidRequest, "Send a JSON-RPC message: an object whose jsonrpc and method are strings.")
}

func present(v jsontext.Value) bool { return v != nil && v.Kind() != 'n' }

func validID(id jsontext.Value) bool {
	const quotes = 2
	return id.Kind() == '"' && len(id) <= maxIDBytes+quotes || id.Kind() == '0' && len(id) <= maxIDBytes
}

// sameID holds for two spellings of one string, and never for "1" and 1.
func sameID(a, b jsontext.Value) bool {
	return bytes.Equal(a, b) || a.Kind() == '"' && b.Kind() == '"' && stringOf(a) == stringOf(b)
}

// stringOf returns a JSON string's text, and "" for any other value.
func stringOf(v jsontext.Value) string {
	if v.Kind() != '"' {
		return ""
	}
	text, _ := jsontext.AppendUnquote(nil, v) // the decoder has checked it
	return string(text)
}
