// Package relay carries a message from the replica that it was posted to, to the
// replica that holds its stream.
//
// Other programs read and publish on the broker. So everything is sealed (encrypted and
// authenticated), and a message travels only with a ticket that its receiver has just
// issued and accepts once, which stops replays.
// Asking for the ticket also proves the receiver alive before anything can run.
package relay

import (
	"context"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"aipibridge/internal/natsclient"
	"aipibridge/internal/outcome"
)

const (
	subjectPrefix = "aipi-bridge.relay."

	replyTimeout = time.Second
	retryPause   = 100 * time.Millisecond
	ticketLife   = 2 * replyTimeout
	ticketBytes  = 16
	ticketsKept  = 1 << 14
)

// A Relay is one replica's end.
type Relay struct {
	nats *natsclient.Client
	name string // new at each start, so a session dies with its process
	// One for each use, so that nothing sealed for one opens as another.
	keys struct{ session, request, reply cipher.AEAD }

	receive atomic.Pointer[func([]byte) []byte] // nil until Serve
	tickets *lru.Cache[string, time.Time]       // when each was issued
}

// New returns the relay of a replica that shares the secret. Call it before the client starts.
func New(client *natsclient.Client, secret string) *Relay {
	r := &Relay{nats: client, name: rand.Text()}
	r.tickets, _ = lru.New[string, time.Time](ticketsKept) // fails only for a size below one
	r.keys.session, _ = natsclient.DeriveCipher(secret, "aipi-bridge relay v1 session", 0)
	r.keys.request, _ = natsclient.DeriveCipher(secret, "aipi-bridge relay v1 request", 0)
	r.keys.reply, _ = natsclient.DeriveCipher(secret, "aipi-bridge relay v1 reply", 0)
	client.Serve(subjectPrefix+r.name, r.answer)
	return r
}

// NewSessionID returns an id that only a replica can trace to this one, and only
// when it is shown the same credential.
func (r *Relay) NewSessionID(credential [32]byte) string {
	return base64.RawURLEncoding.EncodeToString(r.keys.session.Seal(nil, nil, []byte(r.name), credential[:]))
}

// holder returns the name of the other replica that gave this session to this credential.
func (r *Relay) holder(sessionID string, credential [32]byte) (replica string, found bool) {
	sealed, err := base64.RawURLEncoding.DecodeString(sessionID)
	if err != nil {
		return "", false
	}
	name, err := r.keys.session.Open(nil, nil, sealed, credential[:])
	return string(name), err == nil && string(name) != r.name
}

// send hands the text to a replica, once, and returns that one's answer.
func (r *Relay) send(ctx context.Context, replica string, text []byte) ([]byte, *outcome.Refusal) {
	ticket, failure := r.request(ctx, replica, nil)
	// A replica that is reconnecting to NATS looks for a moment like one that has gone.
	for waited := time.Duration(0); failure == natsclient.ErrNoResponders && waited < replyTimeout; waited += retryPause {
		time.Sleep(retryPause)
		ticket, failure = r.request(ctx, replica, nil)
	}
	switch {
	case failure == natsclient.ErrNoResponders:
		return nil, &outcome.Refusal{Reason: outcome.UnknownSession, Detail: "the replica that held the stream has left NATS",
			Message: "The replica that held this stream has stopped or lost its broker, and nothing was done. Open a new stream with GET /sse."}
	case failure != nil: // the replica may be alive, so the client should keep its session
		return nil, unavailable(failure)
	}
	answer, failure := r.request(ctx, replica, append(ticket, text...))
	switch {
	case failure == nil:
		return answer, nil
	// "No responders" is not sealed, so anyone could say it of a message that is running.
	case failure.NotSent && failure != natsclient.ErrNoResponders:
		return nil, unavailable(failure)
	}
	return nil, &outcome.Refusal{Reason: outcome.RelayUnconfirmed}
}

func unavailable(failure *natsclient.Failure) *outcome.Refusal {
	detail := "the replica does not answer"
	if failure.NotSent {
		detail = failure.Error()
	}
	return &outcome.Refusal{Reason: outcome.RelayUnavailable, Detail: detail, RetryAfter: time.Second}
}

// request is one sealed exchange with a replica. With no text, it asks for a ticket.
func (r *Relay) request(ctx context.Context, replica string, plain []byte) ([]byte, *natsclient.Failure) {
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	sealed := r.keys.request.Seal(nil, nil, plain, []byte(replica))
	carriesMessage := plain != nil // a request for a ticket is safe to repeat
	reply, failure := r.nats.Request(ctx, natsclient.Request{Subject: subjectPrefix + replica, Body: sealed, SurvivesReconnect: carriesMessage})
	if failure != nil {
		return nil, failure
	}
	answer, err := r.keys.reply.Open(nil, nil, reply, nonceOf(sealed))
	if err != nil {
		return nil, natsclient.ErrServiceError // some other program has answered
	}
	return answer, nil
}

// answer is the other end of request. Whatever is not genuine gets no reply.
func (r *Relay) answer(sealed []byte) []byte {
	plain, err := r.keys.request.Open(nil, nil, sealed, []byte(r.name))
	receive := r.receive.Load()
	if err != nil || receive == nil {
		return nil
	}
	var answer []byte
	if len(plain) == 0 {
		answer = r.issueTicket()
	} else {
		text, valid := r.redeemTicket(plain)
		if !valid {
			return nil
		}
		answer = (*receive)(text)
	}
	// Bound to its request, so that it cannot be played back as the reply to another.
	return r.keys.reply.Seal(nil, nil, answer, nonceOf(sealed))
}

// nonceOf returns the random start of a sealed text.
func nonceOf(sealed []byte) []byte { return sealed[:12] }

func (r *Relay) issueTicket() []byte {
	ticket := make([]byte, ticketBytes)
	rand.Read(ticket)
	r.tickets.Add(string(ticket), time.Now())
	return ticket
}

// redeemTicket uses up the ticket at the start of a request, and returns what follows it.
func (r *Relay) redeemTicket(plain []byte) (text []byte, valid bool) {
	if len(plain) < ticketBytes {
		return nil, false
	}
	ticket := string(plain[:ticketBytes])
	issued, _ := r.tickets.Peek(ticket)
	unused := r.tickets.Remove(ticket)
	return plain[ticketBytes:], unused && time.Since(issued) < ticketLife
}
