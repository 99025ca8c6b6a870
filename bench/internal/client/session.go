// Package client is an MCP client that costs little, since it shares its cores
// with the server that it measures, and that checks every answer.
package client

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/bench/internal/backend"
)

const revision = "2025-11-25"

// Transports.
const (
	SSE   = "sse"
	MCP   = "mcp"
	Stdio = "stdio"
)

// A Target is a way to reach a server.
type Target struct {
	Transport string
	URL       string // with the secret path, if that is the credential
	PostURL   string // another replica that takes an SSE session's POSTs, if any
	Token     string
	Stdin     io.Writer
	Stdout    io.Reader

	// Raw marks the floor, which parses nothing: it learns the method and
	// the tool from headers, and answers with no JSON-RPC envelope.
	Raw bool
}

type message struct {
	method, tool string
	id           int64 // 0 for a notification
	body         []byte
}

type transport interface {
	send(message) error
	// receive returns the answer to the last request, valid until the next send.
	receive() ([]byte, error)
	close()
}

// A Session makes one call at a time.
type Session struct {
	transport transport
	raw       bool
	checked   checked
}

// checked is an answer that passed the whole check, without its id. A later one
// with the same bytes need not be parsed.
type checked struct {
	job           *backend.Job
	before, after []byte
}

// Ids are unique in the process, and long enough to occur nowhere else in an answer.
var lastID atomic.Int64

func nextID() int64 { return 9_000_000_000 + lastID.Add(1) }

// Connect opens a session and initializes it. The session ends with ctx at the latest.
func Connect(ctx context.Context, target Target, pool *Pool) (*Session, error) {
	transport, err := dial(ctx, target, pool)
	if err != nil {
		return nil, err
	}
	s := &Session{transport: transport, raw: target.Raw}
	_, err = s.request("initialize", `{"protocolVersion":"`+revision+`","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`)
	if err == nil {
		const method = "notifications/initialized"
		err = transport.send(message{method: method, body: []byte(`{"jsonrpc":"2.0","method":"` + method + `"}`)})
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("handshake: %w", err)
	}
	return s, nil
}

// Close ends the session.
func (s *Session) Close() { s.transport.close() }

// Ping proves that the session is alive.
func (s *Session) Ping() error {
	_, err := s.request("ping", "{}")
	return err
}

// ListTools returns the result of tools/list, which must hold seven tools.
func (s *Session) ListTools() ([]byte, error) {
	result, err := s.request("tools/list", "{}")
	if err != nil {
		return nil, err
	}
	var catalogue struct {
		Tools []struct{} `json:"tools"`
	}
	if err := json.Unmarshal(result, &catalogue); err != nil || len(catalogue.Tools) != 7 {
		return nil, cmp.Or(err, fmt.Errorf("the catalogue has %d tools", len(catalogue.Tools)))
	}
	return result, nil
}

// Call makes one call of job, and fails unless the answer is right and whole.
func (s *Session) Call(job *backend.Job) error {
	call := newCall(job)
	answer, err := s.exchange(call)
	if err != nil {
		return err
	}
	if s.raw {
		return job.CheckRaw(answer)
	}
	before, after, found := bytes.Cut(answer, strconv.AppendInt(nil, call.id, 10))
	if found && s.checked.job == job && bytes.Equal(before, s.checked.before) && bytes.Equal(after, s.checked.after) {
		return nil
	}
	result, err := resultOf(call, answer)
	if err != nil {
		return err
	}
	if err := job.Check(call.id, result); err != nil {
		return err
	}
	if job.Steady {
		s.checked = checked{job, bytes.Clone(before), bytes.Clone(after)}
	}
	return nil
}

func newCall(job *backend.Job) message {
	id := nextID()
	return message{"tools/call", job.Tool, id, fmt.Appendf(nil,
		`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"%s","arguments":%s}}`, id, job.Tool, job.Arguments(id))}
}

func (s *Session) request(method, params string) ([]byte, error) {
	id := nextID()
	request := message{method, "", id, fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"%s","params":%s}`, id, method, params)}
	answer, err := s.exchange(request)
	if err != nil || s.raw {
		return answer, err
	}
	return resultOf(request, answer)
}

func (s *Session) exchange(request message) ([]byte, error) {
	if err := s.transport.send(request); err != nil {
		return nil, err
	}
	return s.transport.receive()
}

func resultOf(request message, answer []byte) ([]byte, error) {
	var envelope struct {
		ID     int64          `json:"id"`
		Result jsontext.Value `json:"result"`
	}
	if json.Unmarshal(answer, &envelope) != nil || envelope.ID != request.id || envelope.Result == nil {
		return nil, fmt.Errorf("%s %d was answered with %.300s", request.method, request.id, answer)
	}
	return envelope.Result, nil
}
