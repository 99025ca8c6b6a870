package protocol

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// A pipe is a running `aipi-bridge stdio`.
type pipe struct {
	*testbed.Process
	t    testing.TB
	in   io.WriteCloser
	read int // bytes of its output
}

func startStdio(s *testbed.Rig, env testbed.Env) *pipe {
	settings := testbed.Env{"NATS_URL": s.Broker.URL, "TIMEOUT": "1m"}
	maps.Copy(settings, env)
	cmd := testbed.Command(s.T, "bridge", settings, "stdio")
	in, err := cmd.StdinPipe()
	testbed.Check(s.T, err)
	return &pipe{Process: testbed.Start(s.T, cmd), t: s.T, in: in}
}

func (p *pipe) write(text string) {
	p.t.Helper()
	_, err := io.WriteString(p.in, text)
	testbed.Check(p.t, err)
}

func (p *pipe) Send(body string) { p.write(body + "\n") }

func (p *pipe) line() (line string) {
	p.t.Helper()
	testbed.Eventually(p.t, "a line is written", func() (whole bool) {
		line, _, whole = strings.Cut(p.Stdout()[p.read:], "\n")
		return whole
	})
	p.read += len(line) + 1
	return line
}

func (p *pipe) Next() testbed.Message {
	p.t.Helper()
	return testbed.ParseMessage(p.t, p.line())
}

func (p *pipe) ask(body string) testbed.Message {
	p.t.Helper()
	p.Send(body)
	return p.Next()
}

// end closes the input and returns the lines not yet read.
func (p *pipe) end() []string {
	p.t.Helper()
	testbed.Check(p.t, p.in.Close())
	out := p.Wait()
	equal(p.t, "the exit status", out.Code, 0)
	return slices.Collect(strings.Lines(out.Stdout[p.read:]))
}

func TestStdioTakesLinesAsHostsWriteThem(t *testing.T) {
	p := startStdio(startArmy(t), nil)
	p.write("\uFEFF" + ping + "\r\n\n \r\n" + initialized + "\n" + ping[:9])
	equal(t, "the first line", p.line(), pong)
	p.write(ping[9:] + "\n" + ping)
	equal(t, "a split line, and one with no ending", strings.Join(p.end(), ""), pong+"\n"+pong+"\n")
}

func TestStdioSurvivesBadLinesAndLogsThem(t *testing.T) {
	p := startStdio(startArmy(t), testbed.Env{"MAX_BODY_BYTES": "1024"})
	wantError(t, "not JSON", p.ask("Content-Length: 40"), -32700, "")
	wantError(t, "no method", p.ask(`{"jsonrpc":"2.0","id":1}`), -32600, "1")
	for _, width := range []int{1025, 1026, 5000} {
		// The part over the limit must not be taken for a line of its own.
		wantError(t, "too long", p.ask(fmt.Sprintf("%*s", width, ping)), -32600, "")
	}
	equal(t, "at the limit", p.ask(fmt.Sprintf("%1024s\r", ping)).Raw, pong)
	p.write(strings.Repeat("x", 5000))
	equal(t, "answers to a last line that is too long", len(p.end()), 1)
	for reason, want := range map[string]int{"not_json": 1, "invalid_request": 1, "body_too_large": 4} {
		equal(t, reason, len(p.Log("refused", "reason", reason, "transport", "stdio")), want)
	}
}

func TestStdioDecidesTheEraOfEachMessage(t *testing.T) {
	p := startStdio(startArmy(t), nil)
	testbed.Contains(t, p.ask(statelessRequest("server/discover")).Raw, `"supportedVersions"`)
	p.Send(batch(ping, roll(2)))
	unbatch(t, p.line(), 2)
	p.ask(testbed.InitializeRequest(1, "2024-11-05"))
	testbed.Contains(t, p.ask(statelessCall("random_roll", `{"notation":"d6"}`)).Raw, `"resultType"`, `"structuredContent"`)
	testbed.Omits(t, p.ask(roll(1)).Raw, `"resultType"`, `"structuredContent"`, `"isError"`)
	wantError(t, "ping in 2026-07-28", p.ask(statelessRequest("ping")), -32601, "7")
	wantError(t, "a future revision", p.ask(testbed.Request(1, "server/discover", `{`+meta("2099-01-01")+`}`)), -32022, "1")
	p.AwaitLog("connected", "transport", "stdio", "client_name", "testbed", "revision", "2024-11-05")
}

func TestStdioAnswersEveryRequestThatIsOverTheRate(t *testing.T) {
	s := startArmy(t)
	p := startStdio(s, testbed.Env{"RATE_LIMIT": "1"}) // so at most three at once
	wantError(t, "more than the burst", p.ask(batch(roll(1), ping, initialized, initialized)), -32600, "")
	p.Send(batch(initialized, initialized) + "\n" + batch(roll(1), ping, initialized))
	answers := unbatch(t, p.line(), 2)
	equal(t, "a call", answers[0].ToolResult(t).Outcome(), "rate_limited")
	wantError(t, "a ping", answers[1], 429, "1")
	for id := range 10 {
		wantError(t, "a bad request", p.ask(fmt.Sprintf(`{"id":%d}`, id)), -32600, fmt.Sprint(id))
	}
	equal(t, "rolls", s.Army.Handled(standin.SubjectRoll), 0)
}

func TestStdioFinishesItsCallsOnSIGTERM(t *testing.T) {
	s := startArmy(t)
	p := startStdio(s, nil)
	release := s.Army.Hold(standin.SubjectCreate)
	p.Send(testbed.CallRequest(1, "gtd_task_create", `{"title":"Oil the gate"}`))
	s.AwaitHandled(standin.SubjectCreate, 1)
	p.Signal(syscall.SIGTERM)
	release()
	equal(t, "the exit status, with the input still open", p.Wait().Code, 0)
	p.Next().ToolResult(t).Want(t, "ok", s.Army.Tasks()[0].ID[:8])
}

func TestStdioWithoutABroker(t *testing.T) {
	p := startStdio(startArmy(t), testbed.Env{"NATS_URL": "nats://" + testbed.DeadEnd(t)})
	testbed.Contains(t, p.ask(testbed.Request(1, "tools/list", `{}`)).Raw, "random_roll")
	equal(t, "a call", p.ask(roll(1)).ToolResult(t).Outcome(), "unavailable")
	equal(t, "further lines", len(p.end()), 0)
}
