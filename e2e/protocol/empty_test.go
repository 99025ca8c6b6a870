package protocol

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// onEveryTransport runs a test with a function that sends a request and returns its response.
func onEveryTransport(t *testing.T, test func(t *testing.T, s *testbed.Rig, ask func(method, params string) testbed.Message)) {
	s := startPatient(t, nil)
	stream, p := clientOf(s).Open(), startStdio(s, testbed.Env{"RATE_LIMIT": "10000"})
	for name, send := range map[string]func(request string) testbed.Message{
		"mcp": func(request string) testbed.Message { return testbed.ParseMessage(t, post(s, request).Body) },
		"batch": func(request string) testbed.Message {
			return unbatch(t, post(s, batch(request, ping), version, "").Body, 2)[0]
		},
		"sse":   func(request string) testbed.Message { stream.Send(request); return stream.Next() },
		"stdio": p.ask,
	} {
		t.Log("on", name)
		test(t, s, func(method, params string) testbed.Message { return send(testbed.Request(1, method, params)) })
	}
}

func TestEverySpellingOfEmptyIsAbsent(t *testing.T) {
	onEveryTransport(t, func(t *testing.T, _ *testbed.Rig, ask func(string, string) testbed.Message) {
		for _, empty := range []string{`null`, `{}`, `[]`, `[ ]`, `""`} {
			equal(t, "params "+empty, ask("ping", empty).Raw, pong)
			equal(t, "params in a string: "+empty, ask("ping", strconv.Quote(empty)).Raw, pong)
			for _, params := range []string{empty, `{"cursor":` + empty + `}`, `{"_meta":` + empty + `,"cursor":` + empty + `}`,
				`{"_meta":{"io.modelcontextprotocol/protocolVersion":` + empty + `}}`} {
				testbed.Contains(t, ask("tools/list", params).Raw, `"tools":[{`)
			}
			for _, arguments := range []string{empty, strconv.Quote(empty)} {
				ask("tools/call", `{"_meta":`+empty+`,"name":"gtd_task_list","arguments":`+arguments+`}`).ToolResult(t).Want(t, "ok")
			}
		}
	})
}

func TestArgumentsInAStringAreDecodedOnce(t *testing.T) {
	onEveryTransport(t, func(t *testing.T, s *testbed.Rig, ask func(string, string) testbed.Message) {
		call := func(arguments string) testbed.Message {
			return ask("tools/call", `{"name":"random_roll","arguments":`+arguments+`}`)
		}
		call(strconv.Quote(" {\"notation\": \"2d\\u0038\"}\n")).ToolResult(t).Want(t, "ok", "2d8")
		rolled := s.Army.Handled(standin.SubjectRoll)
		for _, text := range []string{
			strconv.Quote(oneDie), `d6`, `[` + oneDie + `]`, oneDie + oneDie, oneDie[:10], `{"notation":"d6","notation":"d8"}`,
			`{"notation":"d6","x":` + strings.Repeat("[", 40) + strings.Repeat("]", 40) + `}`,
		} {
			wantError(t, text, call(strconv.Quote(text)), -32602, "1")
		}
		equal(t, "rolls", s.Army.Handled(standin.SubjectRoll), rolled)
	})
}

func TestAValueOfTheWrongKindThatIsNotEmptyIsRefused(t *testing.T) {
	onEveryTransport(t, func(t *testing.T, _ *testbed.Rig, ask func(string, string) testbed.Message) {
		for _, params := range []string{`["gtd_task_list"]`, `[[]]`, `0`, `false`, `{"name":"gtd_task_list","_meta":[1]}`,
			`{"name":"gtd_task_list","cursor":{"a":1}}`, `{"name":"gtd_task_list","arguments":[1]}`, `{"name":"gtd_task_list","arguments":0}`} {
			wantError(t, params, ask("tools/call", params), -32602, "1")
		}
	})
}

func TestWhatClientsAskOfEveryServerGetsAnEmptyResult(t *testing.T) {
	onEveryTransport(t, func(t *testing.T, _ *testbed.Rig, ask func(string, string) testbed.Message) {
		for method, member := range map[string]string{"resources/list": "resources", "resources/templates/list": "resourceTemplates", "prompts/list": "prompts"} {
			equal(t, method, string(ask(method, `{}`).Result), fmt.Sprintf(`{%q:[]}`, member))
		}
		equal(t, "logging/setLevel", string(ask("logging/setLevel", `{"level":"info"}`).Result), `{}`)
	})
}

func TestEmptyCapabilitiesOfTheWrongKind(t *testing.T) {
	s := startPatient(t, nil)
	request := strings.Replace(statelessRequest("tools/list"), `Capabilities":{}`, `Capabilities":[]`, 1)
	testbed.Contains(t, post(s, request, routed("tools/list")...).Body, `"tools":[{`)
}
