package server

import (
	"bufio"
	"context"
	"fmt"
	"io"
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
	"aipibridge/internal/monitor"
	"aipibridge/internal/outcome"
	"aipibridge/internal/sseauth"
	"aipibridge/internal/tools"
)

const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`

var call = testbed.CallRequest(1, "random_roll", `{}`)

// A testServer is a Server on pipes and fake time, and its own listener and toolbox.
// Each call takes a minute.
type testServer struct {
	*Server
	t          *testing.T
	log        testbed.Transcript
	accepted   chan net.Conn
	delivered  atomic.Int32
	afterWrite time.Duration // how long the note of a delivery takes
}

const heartbeat = 15 * time.Minute

// The callers of every testServer. A client is the first unless it says otherwise.
var testCallers = map[string]string{"first": "tools: all", "second": "tools: all", "third": "tools: all", "few": "tools: all, max_sessions: 3, max_calls: 1"}

func onFakeTime(t *testing.T, connections int, test func(*testing.T, *testServer)) {
	callersFile := testbed.TempFile(t, testbed.CallersFile(testCallers))
	synctest.Test(t, func(t *testing.T) {
		s := &testServer{t: t, accepted: make(chan net.Conn)}
		recorder := monitor.New(&s.log, monitor.Build{})
		defer recorder.Close()
		limits := access.Limits{Rate: 1000, Writes: 1, Calls: 1000, Sessions: 1000, ResultBytes: 8000, Timeout: time.Hour}
		s.Server = New(Options{
			Heartbeat: heartbeat, MaxConnections: connections, MaxBodyBytes: 1024, Monitor: recorder, Connected: func() bool { return true },
			Auth:   testbed.Must(sseauth.New(sseauth.Options{CallersFile: callersFile, Defaults: limits})),
			MCP:    &mcp.Server{Toolbox: s, Monitor: recorder},
			Tunnel: testbed.Must(NewTunnel("", "")),
		})
		go s.Serve(s)                 //nolint:errcheck // it ends with Shutdown
		defer time.Sleep(time.Minute) // for net/http, which lingers over some connections
		defer s.shutDown(0)
		test(t, s)
	})
}

// shutDown gives the calls in flight this long.
func (s *testServer) shutDown(drain time.Duration) {
	if !s.inFlight.isDraining() {
		s.Shutdown(drain)
	}
}

func (s *testServer) Run(ctx context.Context, c tools.Call) (*tools.Reply, *outcome.Refusal) {
	text := "done"
	select {
	case <-time.After(time.Minute):
	case <-ctx.Done():
		time.Sleep(500 * time.Millisecond)
		text = "cut short"
	}
	delivery := &outcome.Delivery{OnWritten: func() { time.Sleep(s.afterWrite); s.delivered.Add(1) }}
	return &tools.Reply{Response: c.Encode(tools.Result{Text: text}), Deliveries: []*outcome.Delivery{delivery}}, nil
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
	caller string
}

func (s *testServer) dial() *client { return s.dialAs("first") }

func (s *testServer) dialAs(caller string) *client {
	near, far := net.Pipe()
	c := &client{Conn: far, t: s.t, in: bufio.NewReader(far), server: &serverEnd{Conn: near}, caller: caller}
	s.accepted <- c.server
	synctest.Wait()
	return c
}

// begin sends a request's headers, and as much of its body as is given.
func (c *client) begin(requestLine string, length int, body string, headers ...string) *client {
	headers = append(headers, "Host: bridge", "Authorization: Bearer "+testbed.TokenOf(c.caller), fmt.Sprint("Content-Length: ", length))
	return c.write(requestLine + " HTTP/1.1\r\n" + strings.Join(headers, "\r\n") + "\r\n\r\n" + body)
}

func (c *client) write(text string) *client {
	go func() { _, _ = io.WriteString(c, text) }() // the server may not read all of it
	synctest.Wait()
	return c
}

func (c *client) send(requestLine, body string) *client {
	return c.begin(requestLine, len(body), body)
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

// An sseClient reads a stream only when it is asked to, and a pipe has no buffer.
type sseClient struct {
	*client
	server   *testServer
	lines    *bufio.Scanner
	endpoint string
	lastID   string
}

func (s *testServer) open(caller, lastEventID string) *sseClient {
	return s.read(s.dialAs(caller).begin("GET /sse", 0, "", "Last-Event-ID: "+lastEventID))
}

func (s *testServer) read(c *client) *sseClient {
	st := &sseClient{client: c, server: s, lines: bufio.NewScanner(c.response().Body)}
	st.endpoint = st.next()
	return st
}

const streamEnded = "the stream has ended"

// next returns the data of the next event, or the next comment.
func (st *sseClient) next() string {
	data := streamEnded
	for st.lines.Scan() && st.lines.Text() != "" {
		switch name, value, _ := strings.Cut(st.lines.Text(), ": "); name {
		case "id":
			st.lastID = value
		case "data", "":
			data = value
		}
	}
	synctest.Wait()
	return data
}

func (st *sseClient) wantNext(part string) {
	st.t.Helper()
	if got := st.next(); !strings.Contains(got, part) {
		st.t.Fatalf("the stream gave %s, want %s", got, part)
	}
}

func (st *sseClient) post(body string, status int) {
	st.t.Helper()
	st.server.dialAs(st.caller).send("POST "+st.endpoint, body).want(status, "").Close()
	synctest.Wait()
}

func (st *sseClient) wantAlive() {
	st.t.Helper()
	st.post(ping, http.StatusAccepted)
	st.wantNext(`"result":{}`)
}

func (st *sseClient) hangUp() {
	st.Close()
	synctest.Wait()
}
