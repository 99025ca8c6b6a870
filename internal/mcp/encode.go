package mcp

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/outcome"
)

// An envelope is any message that the bridge sends.
type envelope struct {
	JSONRPC string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id,omitzero"`
	Result  *result        `json:"result,omitzero"`
	Error   *rpcError      `json:"error,omitzero"`
	Method  string         `json:"method,omitzero"`
	Params  any            `json:"params,omitzero"`
}

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    any    `json:"data,omitzero"`
}

const codeInvalidRequest = -32600

// The JSON-RPC code of each reason that has one of its own.
var codes = map[outcome.Reason]int{
	outcome.NotJSON:             -32700,
	outcome.UnknownMethod:       -32601,
	outcome.InvalidParams:       -32602,
	outcome.UnknownTool:         -32602,
	outcome.InternalFault:       -32603,
	outcome.HeaderMismatch:      -32020,
	outcome.UnsupportedRevision: -32022,
	outcome.OverRate:            429, // the bridge's own, outside the range that JSON-RPC reserves
}

var encoding = json.JoinOptions(
	json.Deterministic(true),
	jsontext.AllowInvalidUTF8(true),
	jsontext.PreserveRawStrings(true), // an id goes back as it was spelled
)

func marshal(plainStruct any) []byte {
	text, err := json.Marshal(plainStruct, encoding)
	if err != nil {
		panic(err)
	}
	return text
}

func encode(message envelope) []byte {
	message.JSONRPC = "2.0"
	return oneLine(marshal(message))
}

func encodeNotification(method string, params any) Outgoing {
	return Outgoing{Text: encode(envelope{Method: method, Params: params})}
}

func encodeError(id jsontext.Value, refused *outcome.Refusal) []byte {
	code := cmp.Or(codes[refused.Reason], codeInvalidRequest)
	return encode(envelope{ID: id, Error: &rpcError{code, refused.Advice(), refused.Data}})
}

// oneLine escapes three characters that JSON leaves as they are, and at which some clients
// end a line. They can occur only inside a string, where the escape means the same.
func oneLine(text []byte) []byte {
	for _, lineBreak := range "\u0085\u2028\u2029" {
		if raw := []byte(string(lineBreak)); bytes.Contains(text, raw) {
			text = bytes.ReplaceAll(text, raw, fmt.Appendf(nil, `\u%04x`, lineBreak))
		}
	}
	return text
}

func refuse(reason outcome.Reason, format string, values ...any) *outcome.Refusal {
	return &outcome.Refusal{Reason: reason, Message: fmt.Sprintf(format, values...)}
}

// TooLarge refuses a message that is over the limit.
func TooLarge(limit int) *outcome.Refusal {
	return refuse(outcome.BodyTooLarge, "Send at most %d bytes in one message (MAX_BODY_BYTES).", limit)
}

// withResponse completes the refusal of a whole batch, if there is one. The id is nil when it could not be read.
func withResponse(refused *outcome.Refusal, id jsontext.Value) *outcome.Refusal {
	if refused != nil {
		refused.Response = encodeError(id, refused)
		refused.HasID = id != nil
		refused.Detail = refused.Advice()
	}
	return refused
}
