package testbed

import (
	"bufio"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/r3labs/sse/v2"
)

// A RawStream is a GET /sse over plain HTTP that knows its event ids, and is read
// only when the test asks. Left alone, it is a reader that has stalled.
type RawStream struct {
	Endpoint string
	// LastID is the id of the last event that was read.
	LastID string
	Conn   net.Conn

	client *Client
	events *sse.EventStreamReader
}

// OpenRaw opens a stream, or resumes one if lastEventID is not "", and reads its endpoint.
func (c *Client) OpenRaw(lastEventID string) *RawStream {
	c.t.Helper()
	request, err := http.NewRequest(http.MethodGet, c.base+"/sse", nil)
	check(c.t, err)
	request.Header = c.Header.Clone()
	if lastEventID != "" {
		request.Header.Set("Last-Event-ID", lastEventID)
	}
	conn, err := net.Dial("tcp", request.URL.Host)
	check(c.t, err)
	c.t.Cleanup(func() { conn.Close() })
	check(c.t, conn.SetDeadline(time.Now().Add(Patience)))
	check(c.t, request.Write(conn))
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	check(c.t, err)
	if response.StatusCode != http.StatusOK {
		c.t.Fatalf("GET /sse: %s", response.Status)
	}
	s := &RawStream{Conn: conn, client: c, events: sse.NewEventStreamReader(response.Body, 8<<20)}
	s.Endpoint = s.nextData()
	return s
}

// Post posts a body to the endpoint, whatever comes of it.
func (s *RawStream) Post(body string) Response {
	s.client.t.Helper()
	return s.client.Do(http.MethodPost, s.Endpoint, body)
}

// Send posts a body that the bridge must accept.
func (s *RawStream) Send(body string) {
	s.client.t.Helper()
	if response := s.Post(body); response.Status != http.StatusAccepted {
		s.client.t.Fatalf("POST to the stream's endpoint: %d %s", response.Status, response.Body)
	}
}

// Next reads the next message.
func (s *RawStream) Next() Message {
	s.client.t.Helper()
	return ParseMessage(s.client.t, s.nextData())
}

func (s *RawStream) nextData() (data string) {
	s.client.t.Helper()
	check(s.client.t, s.Conn.SetReadDeadline(time.Now().Add(Patience)))
	for data == "" {
		event, err := s.events.ReadEvent()
		check(s.client.t, err)
		for line := range strings.SplitSeq(string(event), "\n") {
			switch field, value, _ := strings.Cut(line, ": "); field {
			case "data":
				data = value
			case "id":
				s.LastID = value
			}
		}
	}
	return data
}
