package edge

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/access"
	"aipibridge/internal/mcp"
	"aipibridge/internal/outcome"
	"aipibridge/internal/sseauth"
	"aipibridge/internal/sseauth/callers"
	"aipibridge/internal/telemetry"
	"aipibridge/internal/tools"
)

const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`

var call = testbed.CallRequest(1, "random_roll", `{}`)

// A testServer is a Server on pipes and fake time, and its own listener and toolbox.
// Each call takes a minute.
type testServer struct {
	*Server
	t         *testing.T
	log       bytes.Buffer
	accepted  chan net.Conn
	delivered atomic.Int32
}

func unrecorded([]callers.Caller) map[callers.ID]func() {
	return map[callers.ID]func(){callers.Hash(testbed.Token): func() {}}
}

func onFakeTime(t *testing.T, connections int, test func(*testing.T, *testServer)) {
	synctest.Test(t, func(t *testing.T) {
		s := &testServer{t: t, accepted: make(chan net.Conn)}
		recorder := telemetry.New(slog.New(slog.NewTextHandler(&s.log, nil)), telemetry.Build{}, nil)
		limits := access.Limits{Rate: 1000, Calls: 1000, Sessions: 1000, ResultBytes: 8000, Timeout: time.Hour}
		s.Server = New(Options{
			Heartbeat: time.Hour, MaxConnections: connections, MaxBodyBytes: 1024, Recorder: recorder, Connected: func() bool { return true },
			Auth: testbed.Must(sseauth.New(sseauth.Options{Token: testbed.Token, Defaults: limits, Serving: unrecorded})),
			MCP:  mcp.NewServer(s, recorder, "test"),
		})
		go func() { testbed.Check(t, s.Serve(s)) }()
		defer time.Sleep(time.Minute) // for net/http, which lingers over some connections
		defer s.shutDown(0)
		test(t, s)
	})
}

// shutDown gives the calls in flight this long.
func (s *testServer) shutDown(drain time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), drain)
	defer cancel()
	if !s.inFlight.isDraining() {
		s.Shutdown(ctx)
	}
}

func (s *testServer) Run(ctx context.Context, c tools.Call) *outcome.Refusal {
	select {
	case <-time.After(time.Minute):
		c.Output.Encode(tools.Result{Text: "done"})
	case <-ctx.Done():
		time.Sleep(500 * time.Millisecond)
		c.Output.Encode(tools.Result{Text: "cut short"})
	}
	c.Output.OnDelivery(func() { s.delivered.Add(1) })
	return nil
}

func (s *testServer) Accept() (net.Conn, error) {
	if c, open := <-s.accepted; open {
		return c, nil
	}
	return nil, net.ErrClosed
}

func (s *testServer) Close() error   { close(s.accepted); return nil }
func (s *testServer) Addr() net.Addr { return new(net.TCPAddr) }

type serverEnd struct {
	net.Conn
	closed atomic.Bool
}

func (*serverEnd) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }

func (e *serverEnd) Close() error {
	e.closed.Store(true)
	return e.Conn.Close()
}

// A client is the far end of one connection.
type client struct {
	net.Conn
	t      *testing.T
	in     *bufio.Reader
	server *serverEnd
}

func (s *testServer) dial() *client {
	near, far := net.Pipe()
	c := &client{Conn: far, t: s.t, in: bufio.NewReader(far), server: &serverEnd{Conn: near}}
	s.accepted <- c.server
	synctest.Wait()
	return c
}

func head(requestLine string, length int) string {
	return fmt.Sprintf("%s HTTP/1.1\r\nHost: bridge\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n", requestLine, testbed.Token, length)
}

func (c *client) write(text string) *client {
	go func() { _, _ = io.WriteString(c, text) }() // the server may not read all of it
	synctest.Wait()
	return c
}

func (c *client) send(requestLine, body string) *client {
	return c.write(head(requestLine, len(body)) + body)
}

func (c *client) response() *http.Response {
	c.t.Helper()
	response, err := http.ReadResponse(c.in, nil)
	testbed.Check(c.t, err)
	return response
}

func (c *client) want(status int, part string) *client {
	c.t.Helper()
	response := c.response()
	if body := string(testbed.Must(io.ReadAll(response.Body))); response.StatusCode != status || !strings.Contains(body, part) {
		c.t.Fatalf("got %d %s, want %d with %s", response.StatusCode, body, status, part)
	}
	synctest.Wait()
	return c
}

func (c *client) isClosed() bool {
	synctest.Wait()
	return c.server.closed.Load()
}

// openStream returns the request line of a message, and a function that reads the next event's data.
func (c *client) openStream() (post string, next func() string) {
	lines := bufio.NewScanner(c.response().Body)
	next = func() string {
		for lines.Scan() {
			if data, found := strings.CutPrefix(lines.Text(), "data: "); found {
				return data
			}
		}
		return "the stream has ended"
	}
	return "POST " + next(), next
}
