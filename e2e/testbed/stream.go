package testbed

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/r3labs/sse/v2"
)

// A Stream is an open GET /sse. One goroutine at a time may read from it.
type Stream struct {
	Poster

	events <-chan string
	close  context.CancelFunc
	lastID int
}

// Open opens a stream and reads its endpoint, with no handshake.
func (c *Client) Open() *Stream {
	c.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	c.t.Cleanup(cancel)
	defer time.AfterFunc(Patience, cancel).Stop()
	response, err := c.send(ctx, http.MethodGet, "/sse", "")
	Check(c.t, err)
	if response.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(response.Body)
		c.t.Fatalf("GET /sse: %d %s", response.StatusCode, body)
	}
	events := make(chan string, 256)
	go readEvents(ctx, response.Body, events)

	// The endpoint is relative to the origin, not to the client's base.
	base, err := url.Parse(c.base)
	Check(c.t, err)
	via := *c
	via.base = base.Scheme + "://" + base.Host
	s := &Stream{Poster: Poster{Via: &via}, events: events, close: cancel}
	s.Endpoint = s.nextData()
	return s
}

// Connect opens a stream and completes the handshake.
func (c *Client) Connect() *Stream {
	c.t.Helper()
	s := c.Open()
	s.exchange(InitializeRequest(s.nextID(), Revision))
	s.Send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return s
}

func readEvents(ctx context.Context, body io.ReadCloser, events chan<- string) {
	defer close(events)
	defer body.Close()
	reader := sse.NewEventStreamReader(body, 8<<20)
	for event, err := reader.ReadEvent(); err == nil; event, err = reader.ReadEvent() {
		if _, data, found := strings.Cut("\n"+string(event), "\ndata: "); found {
			data, _, _ = strings.Cut(data, "\n")
			select {
			case events <- data:
			case <-ctx.Done():
				return
			}
		}
	}
}

// Next waits for the next message.
func (s *Stream) Next() Message {
	s.Via.t.Helper()
	return ParseMessage(s.Via.t, s.nextData())
}

// RPC sends a request and waits for its response, passing over other messages.
func (s *Stream) RPC(method, params string) Message {
	s.Via.t.Helper()
	return s.exchange(Request(s.nextID(), method, params))
}

// Call calls a tool. The arguments are JSON text.
func (s *Stream) Call(tool, arguments string) Result {
	s.Via.t.Helper()
	return s.exchange(CallRequest(s.nextID(), tool, arguments)).ToolResult(s.Via.t)
}

// AwaitEnd waits until the bridge ends the stream, and returns the messages not yet read.
func (s *Stream) AwaitEnd() []Message {
	s.Via.t.Helper()
	var rest []Message
	for data, open := s.receive(); open; data, open = s.receive() {
		rest = append(rest, ParseMessage(s.Via.t, data))
	}
	return rest
}

// Close hangs up.
func (s *Stream) Close() { s.close() }

// nextID counts down from below zero, clear of the ids that tests choose.
func (s *Stream) nextID() int {
	s.lastID--
	return s.lastID
}

func (s *Stream) exchange(request string) Message {
	s.Via.t.Helper()
	s.Send(request)
	for {
		if message := s.Next(); string(message.ID) == strconv.Itoa(s.lastID) {
			return message
		}
	}
}

func (s *Stream) nextData() string {
	s.Via.t.Helper()
	data, open := s.receive()
	if !open {
		s.Via.t.Fatal("the stream ended")
	}
	return data
}

func (s *Stream) receive() (data string, open bool) {
	s.Via.t.Helper()
	select {
	case data, open = <-s.events:
	case <-time.After(Patience):
		s.Via.t.Fatal("gave up waiting on the stream")
	}
	return data, open
}
