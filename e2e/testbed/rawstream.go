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
	Poster
	// LastID is the id of the last event that was read.
	LastID string
	Conn   net.Conn

	events *sse.EventStreamReader
}

// OpenRaw opens a stream, or resumes one if lastEventID is not "", and reads its endpoint.
func (c *Client) OpenRaw(lastEventID string) *RawStream {
	c.t.Helper()
	request, err := http.NewRequest(http.MethodGet, c.base+"/sse", nil)
	Check(c.t, err)
	request.Header = c.Header.Clone()
	if lastEventID != "" {
		request.Header.Set("Last-Event-ID", lastEventID)
	}
	conn, err := net.Dial("tcp", request.URL.Host)
	Check(c.t, err)
	c.t.Cleanup(func() { conn.Close() })
	Check(c.t, conn.SetDeadline(time.Now().Add(Patience)))
	Check(c.t, request.Write(conn))
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	Check(c.t, err)
	if response.StatusCode != http.StatusOK {
		c.t.Fatalf("GET /sse: %s", response.Status)
	}
	s := &RawStream{Poster: Poster{Via: c}, Conn: conn, events: sse.NewEventStreamReader(response.Body, 8<<20)}
	s.Endpoint = s.nextData()
	return s
}

// Next reads the next message.
func (s *RawStream) Next() Message {
	s.Via.t.Helper()
	return ParseMessage(s.Via.t, s.nextData())
}

func (s *RawStream) nextData() (data string) {
	s.Via.t.Helper()
	Check(s.Via.t, s.Conn.SetReadDeadline(time.Now().Add(Patience)))
	for data == "" {
		event, err := s.events.ReadEvent()
		Check(s.Via.t, err)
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
