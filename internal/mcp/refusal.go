package mcp

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	codeParse          = -32700
	codeInvalidRequest = -32600
	codeInvalidParams  = -32602
	codeInternal       = -32603
	codeHeaderMismatch = -32020
	codeBadRevision    = -32022

	// CodeUnknownMethod is the code of a method that the bridge does not have.
	CodeUnknownMethod = -32601
	// CodeRateLimited is the bridge's own, outside the range that JSON-RPC reserves.
	CodeRateLimited = 429
)

// A Refusal is a JSON-RPC error: no tool has run.
type Refusal struct {
	Code   int              `json:"code"`
	Remedy string           `json:"message"`
	Data   *revisionsOnHand `json:"data,omitzero"`

	Reason     string         `json:"-"` // a word from the source text
	ID         jsontext.Value `json:"-"` // nil when the request's id could not be read
	RetryAfter time.Duration  `json:"-"`
}

type revisionsOnHand struct {
	Supported []string `json:"supported"`
	Requested string   `json:"requested"`
}

func refuse(code int, reason, remedy string) *Refusal {
	return &Refusal{Code: code, Reason: reason, Remedy: remedy}
}

func invalidRequest(remedy string) *Refusal {
	return refuse(codeInvalidRequest, "invalid_request", remedy)
}

func invalidParams(remedy string) *Refusal {
	return refuse(codeInvalidParams, "invalid_params", remedy)
}

// notJSON leaves out the decoder's own words, which quote the body.
func notJSON(err error) *Refusal {
	remedy := "Send one JSON value, in UTF-8."
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		remedy = fmt.Sprintf("%s It goes wrong at byte %d.", remedy, syntax.ByteOffset)
	}
	if errors.Is(err, jsontext.ErrDuplicateName) {
		remedy = "Name each member of an object once."
	}
	return refuse(codeParse, "not_json", remedy)
}

// TooLarge refuses a message that is over the limit.
func TooLarge(limit int) *Refusal {
	return refuse(codeInvalidRequest, "body_too_large", fmt.Sprintf("Send at most %d bytes in one message (MAX_BODY_BYTES).", limit))
}

// OverRate refuses a request that is over its caller's rate.
func OverRate(wait time.Duration) *Refusal {
	refused := refuse(CodeRateLimited, "rate_limited",
		fmt.Sprintf("Wait %v, and send fewer requests. Each message of a batch counts (RATE_LIMIT).", wait))
	refused.RetryAfter = wait
	return refused
}

func unknownMethod() *Refusal {
	return refuse(CodeUnknownMethod, "unknown_method", "Method not found: this server has tools only.")
}

func badRevision(asked string) *Refusal {
	refused := refuse(codeBadRevision, "unsupported_revision", "Unsupported protocol version: use one of those listed.")
	refused.Data = &revisionsOnHand{Revisions, fmt.Sprintf("%.64s", asked)}
	return refused
}

// Response is the refusal as a JSON-RPC message.
func (r *Refusal) Response() []byte {
	var w wire
	w.refusal(r.ID, r)
	return w.Bytes()
}
