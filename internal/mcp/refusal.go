package mcp

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/outcome"
)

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

func refuse(reason outcome.Reason, format string, values ...any) *outcome.Refusal {
	return &outcome.Refusal{Reason: reason, Message: fmt.Sprintf(format, values...)}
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

// TooLarge refuses a message that is over the limit.
func TooLarge(limit int) *outcome.Refusal {
	return refuse(outcome.BodyTooLarge, "Send at most %d bytes in one message (MAX_BODY_BYTES).", limit)
}

// withResponse completes the refusal of a whole body. The id is nil when it could not be read.
func withResponse(refused *outcome.Refusal, id jsontext.Value, askedRevision string) *outcome.Refusal {
	var out encoder
	out.refusal(id, refused, askedRevision)
	refused.Response, refused.HasID, refused.Detail = out.Bytes(), id != nil, refused.Advice()
	return refused
}

func (e *encoder) refusal(id jsontext.Value, refused *outcome.Refusal, askedRevision string) {
	type revisions struct {
		Supported []string `json:"supported"`
		Requested string   `json:"requested"`
	}
	rpcError := struct {
		Code    int        `json:"code"`
		Message string     `json:"message"`
		Data    *revisions `json:"data,omitzero"`
	}{Code: cmp.Or(codes[refused.Reason], codeInvalidRequest), Message: refused.Advice()}
	if refused.Reason == outcome.UnsupportedRevision {
		rpcError.Data = &revisions{Revisions, fmt.Sprintf("%.64s", askedRevision)}
	}
	e.open(id, `"error":`)
	e.value(rpcError)
	e.close("}")
}
