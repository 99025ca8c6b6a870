package protocol

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func TestTheHandshakeNegotiatesFromTheBody(t *testing.T) {
	s := startPatient(t, nil)
	for asked, want := range map[string]string{
		"2024-11-05": "2024-11-05", "2025-03-26": "2025-03-26", "2025-06-18": "2025-06-18", "2025-11-25": "2025-11-25",
		"2024-10-07": "2025-11-25", stateless: "2025-11-25", "2099-01-01": "2025-11-25", "": "2025-11-25",
	} {
		// Some clients put the revision that they hope for in the header too.
		for _, header := range []string{"", asked} {
			r := post(s, testbed.InitializeRequest(1, asked), version, header)
			testbed.Contains(t, r.Body, `"protocolVersion":"`+want+`"`, `"capabilities":{"tools":{}}`, `"serverInfo":{"name":"aipi-bridge"`)
			equal(t, "a session id", r.Header.Get("Mcp-Session-Id"), "")
		}
	}
	for _, params := range []string{`null`, `{}`, `{"protocolVersion":1,"clientInfo":"x","capabilities":null,"sessionContext":{"a":[1]}}`} {
		testbed.Contains(t, clientOf(s).RPC("initialize", params).Raw, `"protocolVersion":"2025-11-25"`)
	}
}

func TestEachRevisionGetsOnlyWhatItKnows(t *testing.T) {
	s := startPatient(t, nil)
	for revision, want := range map[string]string{
		"2024-11-05": "", "": "annotations", "2025-03-26": "annotations",
		"2025-06-18": "annotations title structured", "2025-11-25": "annotations title structured",
	} {
		c := clientOf(s, version, revision)
		stream := c.Open()
		if revision != "" {
			stream.RPC("initialize", fmt.Sprintf(`{"protocolVersion":%q}`, revision))
		}
		for _, rpc := range []func(method, params string) testbed.Message{c.RPC, stream.RPC} {
			answers := rpc("tools/list", `{}`).Raw + rpc("tools/call", `{"name":"random_roll","arguments":{"notation":"d6"}}`).Raw
			for feature, spelling := range map[string]string{"annotations": `"annotations"`, "title": `"title":"`, "structured": `"structuredContent"`} {
				equal(t, feature+" in "+revision, strings.Contains(answers, spelling), strings.Contains(want, feature))
			}
			testbed.Omits(t, answers, "resultType", "ttlMs", "isError")
		}
	}
	wantPong(t, "a header set twice", post(s, ping, version, "2025-06-18, 2025-06-18"))
	wantError(t, "two revisions", testbed.ParseMessage(t, post(s, ping, version, "2025-06-18", version, "2025-11-25").Body), -32020, "1")
	future := post(s, ping, version, "2099-01-01")
	equal(t, "a future revision", future.Status, http.StatusBadRequest)
	testbed.Contains(t, future.Body, `"code":-32022`, `"supported":["2026-07-28",`, `"requested":"2099-01-01"`)
}

func TestNothingWaitsForAHandshakeOrASession(t *testing.T) {
	s := startPatient(t, nil)
	equal(t, "a new stream", clientOf(s).Open().Call("random_roll", `{"notation":"d6"}`).Outcome(), "ok")

	stream := clientOf(s).Open()
	wantError(t, "a probe for 2026-07-28", stream.RPC("server/discover", `{`+meta(stateless)+`}`), -32601, "-1")
	stream.RPC("initialize", `{}`)
	testbed.Contains(t, stream.RPC("tools/list", `{}`).Raw, "random_roll")
	stream.Send(initialized)

	stale := clientOf(s, "Mcp-Session-Id", "ended", "Last-Event-ID", "1")
	stale.Do(http.MethodDelete, "/mcp", "")
	r := stale.Do(http.MethodPost, "/mcp", ping)
	wantPong(t, "a stale session id", r)
	equal(t, "its echo", r.Header.Get("Mcp-Session-Id"), "")
}

func TestIDsComeBackAsTheyWereSpelled(t *testing.T) {
	s := startPatient(t, nil)
	stream := clientOf(s).Open()
	for _, id := range []string{`"1"`, `0`, `-0`, `""`, `1.0`, `1E+2`, `9007199254740993`, `"\u0031\/"`, `"<é>"`, `"` + strings.Repeat("x", 256) + `"`} {
		request, want := strings.Replace(ping, ":1", ":"+id, 1), strings.Replace(pong, ":1", ":"+id, 1)
		equal(t, "/mcp", post(s, request).Body, want)
		stream.Send(request)
		equal(t, "SSE", stream.Next().Raw, want)
	}
}

func TestNullAndUnknownMembersAreAbsentOnes(t *testing.T) {
	s := startPatient(t, nil)
	for _, members := range []string{`"params":null`, `"params":{"_meta":null,"cursor":null,"x":1}`, `"result":null,"error":null`, `"Method":"tools/list","ID":2`} {
		wantPong(t, members, post(s, `{"jsonrpc":"2.0","id":1,"method":"ping",`+members+`}`))
	}
	for _, rest := range []string{``, `,"arguments":null`, `,"_meta":{"progressToken":null,"io.modelcontextprotocol/protocolVersion":null}`} {
		equal(t, rest, clientOf(s).RPC("tools/call", `{"name":"gtd_task_list"`+rest+`}`).ToolResult(t).Outcome(), "ok")
	}
}

func TestNotificationsAndResponsesGet202AndNothingElse(t *testing.T) {
	s := startPatient(t, nil)
	stream := clientOf(s).Open()
	for _, body := range []string{
		initialized,
		`{"jsonrpc":"2.0","id":null,"method":"notifications/initialized","params":null}`,
		`{"jsonrpc":"2.0","method":"notifications/unheard_of","params":[]}`,
		`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":99}}`,
		`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"gtd_task_create","arguments":{"title":"Unanswerable"}}}`,
		`{"jsonrpc":"2.0","id":1,"result":{}}`,
		`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"x"}}`,
	} {
		for _, r := range []testbed.Response{post(s, body), stream.Post(body)} {
			if r.Status != http.StatusAccepted || r.Body != "" {
				t.Errorf("%s: %d %s", body, r.Status, r.Body)
			}
		}
	}
	stream.Send(ping)
	equal(t, "the first message on the stream", stream.Next().Raw, pong)
	equal(t, "creates", s.Army.Handled(standin.SubjectCreate), 0)
}

func TestWhatIsNotAMessageGets400(t *testing.T) {
	s := startPatient(t, nil)
	stream := clientOf(s).Open()
	call := func(params string) string { return testbed.Request(1, "tools/call", params) }
	for _, c := range []struct {
		body string
		code int
		id   string
	}{
		{``, -32700, ""},
		{ping[:20], -32700, ""},
		{ping + ping, -32700, ""},
		{testbed.CallRequest(1, "random_roll", "{\"notation\":\"d6\xff\"}"), -32700, ""},
		{call(`{"name":"gtd_task_list","name":"random_roll","arguments":{"notation":"d6"}}`), -32700, ""},
		{call(`{"name":"random_roll","arguments":{"notation":"d6","n\u006ftation":"d8"}}`), -32700, ""},
		{`null`, -32600, ""},
		{`"ping"`, -32600, ""},
		{`{"id":1,"method":"ping"}`, -32600, "1"},
		{`{"jsonrpc":2.0,"id":1,"method":"ping"}`, -32600, "1"},
		{`{"jsonrpc":"2.0","id":1,"METHOD":"ping"}`, -32600, "1"},
		{`{"jsonrpc":"2.0","id":1,"method":"ping","result":{}}`, -32600, "1"},
		{`{"jsonrpc":"2.0","id":null,"method":"ping"}`, -32600, ""},
		{`{"jsonrpc":"2.0","id":[1],"method":"ping"}`, -32600, ""},
		{`{"jsonrpc":"2.0","id":"` + strings.Repeat("x", 257) + `","method":"ping"}`, -32600, ""},
		{call(`{"x":` + strings.Repeat("[", 31) + strings.Repeat("]", 31) + `}`), -32600, ""},
	} {
		for _, r := range []testbed.Response{post(s, c.body), stream.Post(c.body)} {
			equal(t, c.body, r.Status, http.StatusBadRequest)
			wantError(t, c.body, testbed.ParseMessage(t, r.Body), c.code, c.id)
		}
	}
	wantPong(t, "32 levels", post(s, testbed.Request(1, "ping", `{"x":`+strings.Repeat("[", 30)+strings.Repeat("]", 30)+`,"y":{}}`)))
	equal(t, "the stream afterwards", string(stream.RPC("ping", `{}`).Result), `{}`)
	equal(t, "rolls", s.Army.Handled(standin.SubjectRoll), 0)
}

func TestAWrongRequestIsAnsweredInBand(t *testing.T) {
	s := startPatient(t, nil)
	c := clientOf(s)
	stream := c.Open()
	for request, code := range map[string]int{
		`resources/read {}`: -32601, `prompts/get {}`: -32601, `completion/complete {}`: -32601, `Tools/List {}`: -32601,
		`tools/list {"cursor":"x"}`: -32602, `tools/list [1]`: -32602, `tools/call {}`: -32602, `tools/call {"name":1}`: -32602,
		`tools/call {"name":"gtd_task_update"}`: -32602, `tools/call {"Name":"gtd_task_list"}`: -32602,
		`tools/call {"name":"gtd_task_list","arguments":[{}]}`: -32602,
	} {
		method, params, _ := strings.Cut(request, " ")
		wantError(t, request, c.RPC(method, params), code, "1")
		onStream := stream.RPC(method, params)
		wantError(t, request, onStream, code, string(onStream.ID))
	}
	equal(t, "lists", s.Army.Handled(standin.SubjectList), 0)
}
