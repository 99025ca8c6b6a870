package relay

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/access"
	"aipibridge/internal/mcp"
	"aipibridge/internal/outcome"
)

// A Message was posted to one replica for a stream on another. The first has checked
// the credential against the session id, so none travels with it.
type Message struct {
	SessionID string
	Caller    string
	Tools     access.Set
	TextOnly  bool
	Trace     mcp.Trace
	Body      []byte
}

// A reply is a refusal as it travels, and null for a message that was accepted. Replicas
// are upgraded one at a time, so neither it nor a Message may lose or rename a field.
type reply struct {
	Status     int
	Reason     outcome.Reason
	Remedy     string
	Detail     string
	RetryAfter int            // seconds
	Response   jsontext.Value `json:",omitzero"`
	HasID      bool           `json:"Addressed"`
}

// Forward hands a message, once, to the replica that gave its session to this credential.
// It returns nil if that one accepted it.
func (r *Relay) Forward(ctx context.Context, credential [32]byte, message Message) *outcome.Refusal {
	replica, found := r.holder(message.SessionID, credential)
	if !found {
		return &outcome.Refusal{Reason: outcome.UnknownSession}
	}
	text, refused := r.send(ctx, replica, encode(message))
	if refused != nil {
		return refused
	}
	var got *reply
	if err := json.Unmarshal(text, &got); err != nil {
		return &outcome.Refusal{Reason: outcome.RelayUnconfirmed}
	}
	if got == nil {
		return nil
	}
	return &outcome.Refusal{
		Reason: got.Reason, Message: got.Remedy, Detail: got.Detail,
		RetryAfter: time.Duration(got.RetryAfter) * time.Second, Response: got.Response, HasID: got.HasID,
	}
}

// Serve passes forwarded messages to accept, one at a time, so accept must not wait for
// anything. If it panics, the NATS client reports that, and the sender gets no confirmation.
func (r *Relay) Serve(accept func(Message) *outcome.Refusal) {
	receive := func(text []byte) []byte {
		var message Message
		if err := json.Unmarshal(text, &message); err != nil {
			return encodeReply(&outcome.Refusal{Reason: outcome.UnknownSession})
		}
		return encodeReply(accept(message))
	}
	r.receive.Store(&receive)
}

func encodeReply(r *outcome.Refusal) []byte {
	if r == nil {
		return encode(nil)
	}
	return encode(reply{r.Reason.Status(), r.Reason, r.Advice(), r.Detail, int(r.RetryAfter.Seconds()), r.Response, r.HasID})
}

func encode(plainStruct any) []byte {
	text, err := json.Marshal(plainStruct, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err)
	}
	return text
}
