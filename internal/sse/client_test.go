package sse

import (
	"bufio"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/telemetry"
)

const heartbeat = 15 * time.Second

// onFakeTime runs a test with a table that is being swept. Its streams are pipes,
// which have no buffer: a write lasts until the client reads.
func onFakeTime(t *testing.T, maxStreams int, test func(*testing.T, *Table)) {
	synctest.Test(t, func(t *testing.T) {
		table := NewTable(Options{Heartbeat: heartbeat, MaxStreams: maxStreams, NewID: func([32]byte) string { return rand.Text() }, Recorder: telemetry.Discard()})
		defer table.Close()
		go table.Sweep(t.Context())
		test(t, table)
	})
}

func newCaller(name string, sessions int) Caller {
	return Caller{
		Grant:      access.Grant{Name: name, Meter: access.NewMeter(access.Limits{Calls: 1, Sessions: sessions})},
		Credential: sha256.Sum256([]byte(name)),
		Live:       func(time.Time) bool { return true },
	}
}

type hijackable struct {
	http.ResponseWriter
	conn net.Conn
}

func (h hijackable) Hijack() (net.Conn, *bufio.ReadWriter, error) { return h.conn, nil, nil }

// A client is the far end of a stream.
type client struct {
	t       *testing.T
	conn    net.Conn
	body    *bufio.Reader
	session *Session
	lastID  string
}

// open returns a client that has read the endpoint event.
func open(t *testing.T, table *Table, caller Caller, lastEventID string) *client {
	t.Helper()
	near, far := net.Pipe()
	request := httptest.NewRequest(http.MethodGet, "/sse", nil)
	request.Header.Set("Last-Event-ID", lastEventID)
	go func() {
		if err := table.Open(hijackable{httptest.NewRecorder(), near}, request, caller, netip.Addr{}, ""); err != nil {
			t.Error(err)
		}
	}()
	response, err := http.ReadResponse(bufio.NewReader(far), request)
	if err != nil {
		t.Fatal(err)
	}
	c := &client{t: t, conn: far, body: bufio.NewReader(response.Body)}
	c.session, _ = table.Find(c.next())
	synctest.Wait()
	return c
}

// next returns the data of the next event, or the next comment.
func (c *client) next() (data string) {
	c.t.Helper()
	for {
		line, err := c.body.ReadString('\n')
		switch field, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); {
		case err != nil:
			c.t.Fatal(err)
		case line == "\n":
			return data
		case field == "id":
			c.lastID = value
		case field != "event":
			data = value
		}
	}
}

func (c *client) want(events ...string) {
	c.t.Helper()
	for _, want := range events {
		if got := c.next(); got != want {
			c.t.Fatalf("got %.40q, want %.40q", got, want)
		}
	}
	synctest.Wait()
}

// exchange has the session send an event, and reads it.
func (c *client) exchange(text string) {
	c.t.Helper()
	go c.session.Notify([]byte(text))
	c.want(text)
}

func (c *client) hangUp() {
	c.conn.Close()
	synctest.Wait()
}

// wantEnd wants the response to end properly, with no more events.
func (c *client) wantEnd() {
	c.t.Helper()
	if _, err := c.body.ReadByte(); !errors.Is(err, io.EOF) {
		c.t.Fatalf("the stream has not ended properly: %v", err)
	}
}

func wantStreams(t *testing.T, table *Table, want int) {
	t.Helper()
	synctest.Wait()
	if got := len(table.List()); got != want {
		t.Fatalf("%d streams are open, want %d", got, want)
	}
}
