// Package protocol tests docs/protocol.md, as careless clients and proxies use it.
package protocol

import (
	"bufio"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const (
	ping        = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	pong        = `{"jsonrpc":"2.0","id":1,"result":{}}`
	initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	version     = "MCP-Protocol-Version"
	stateless   = "2026-07-28"
	oneDie      = `{"notation":"d6"}`
)

func roll(id int) string { return testbed.CallRequest(id, "random_roll", oneDie) }

// startRig also marks the test as parallel.
func startRig(t *testing.T, options testbed.Options) *testbed.Rig {
	t.Parallel()
	return testbed.StartRig(t, options)
}

// startPatient lets a held call wait as long as the test needs.
func startPatient(t *testing.T, env testbed.Env, tasks ...standin.Task) *testbed.Rig {
	settings := testbed.Env{"TIMEOUT": "1m"}
	maps.Copy(settings, env)
	return startRig(t, testbed.Options{Env: settings, Unlimited: true, Army: standin.Options{Tasks: tasks}})
}

// startArmy is for tests that start no server.
func startArmy(t *testing.T) *testbed.Rig { return startRig(t, testbed.Options{NoBridge: true}) }

// clientOf has the token, and these headers, given as name and value in turn, in
// place of the usual ones. An empty value removes one, and a repeated name repeats it.
func clientOf(s *testbed.Rig, headers ...string) *testbed.Client {
	c := s.Client(testbed.Token)
	for i := 0; i < len(headers); i += 2 {
		c.Header.Del(headers[i])
	}
	for i := 0; i < len(headers); i += 2 {
		if headers[i+1] != "" {
			c.Header.Add(headers[i], headers[i+1])
		}
	}
	return c
}

func post(s *testbed.Rig, body string, headers ...string) testbed.Response {
	s.T.Helper()
	return clientOf(s, headers...).Do(http.MethodPost, "/mcp", body)
}

// A rawStream is a response read line by line, comments and all.
type rawStream struct {
	*http.Response
	t     testing.TB
	conn  net.Conn
	lines *bufio.Reader
}

// dial sends a request line with the token and these header lines, and reads no response yet.
func dial(s *testbed.Rig, requestLine, body string, headers ...string) net.Conn {
	s.T.Helper()
	conn, err := net.Dial("tcp", s.Addr)
	testbed.Check(s.T, err)
	s.T.Cleanup(func() { conn.Close() })
	testbed.Check(s.T, conn.SetDeadline(time.Now().Add(2*testbed.Patience)))
	head := append([]string{requestLine, "Host: name.ngrok.app", "Authorization: Bearer " + testbed.Token}, headers...)
	_, err = io.WriteString(conn, strings.Join(head, "\r\n")+"\r\n\r\n"+body)
	testbed.Check(s.T, err)
	return conn
}

func readResponse(s *testbed.Rig, conn net.Conn) *rawStream {
	s.T.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	testbed.Check(s.T, err)
	return &rawStream{response, s.T, conn, bufio.NewReader(response.Body)}
}

func openStream(s *testbed.Rig, headers ...string) *rawStream {
	s.T.Helper()
	return readResponse(s, dial(s, "GET /sse HTTP/1.1", "", headers...))
}

func (r *rawStream) body() string { return string(testbed.Must(io.ReadAll(r.lines))) }

// block returns the lines up to the next empty one.
func (r *rawStream) block() (text string) {
	r.t.Helper()
	for {
		line, err := r.lines.ReadString('\n')
		testbed.Check(r.t, err)
		if line == "\n" {
			return text
		}
		text += line
	}
}

// event passes over comments, and returns the next event's data and id.
func (r *rawStream) event(name string) (data, id string) {
	r.t.Helper()
	text := r.block()
	for strings.HasPrefix(text, ":") {
		text = r.block()
	}
	data, named := strings.CutPrefix(strings.TrimSuffix(text, "\n"), "event: "+name+"\ndata: ")
	if data, id, _ = strings.Cut(data, "\nid: "); !named || strings.Contains(data+id, "\n") {
		r.t.Fatalf("want one %s event with one data line, got %q", name, text)
	}
	return data, id
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func wantPong(t *testing.T, what string, r testbed.Response) {
	t.Helper()
	if r.Status != http.StatusOK || r.Body != pong {
		t.Errorf("%s: %d %s", what, r.Status, r.Body)
	}
}

func wantRefusal(t *testing.T, what string, r testbed.Response, status int, reason string) {
	t.Helper()
	if r.Status != status || r.Reason() != reason || !strings.Contains(r.Body, `"remedy":"`) || r.Header.Get("Location") != "" {
		t.Errorf("%s: got %d %s, want %d %s", what, r.Status, r.Body, status, reason)
	}
}

// wantError checks a JSON-RPC error. An empty id means that there is none.
func wantError(t *testing.T, what string, m testbed.Message, code int, id string) {
	t.Helper()
	if m.Error == nil || m.Error.Code != code || m.Error.Message == "" || string(m.ID) != id {
		t.Errorf("%s: got %s, want error %d with id %q", what, m.Raw, code, id)
	}
}
