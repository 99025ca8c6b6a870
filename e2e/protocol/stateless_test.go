package protocol

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func meta(revision string) string {
	return fmt.Sprintf(`"_meta":{"io.modelcontextprotocol/protocolVersion":%q,"io.modelcontextprotocol/clientCapabilities":{},`+
		`"io.modelcontextprotocol/clientInfo":{"name":"modern","version":"2"}}`, revision)
}

func statelessRequest(method string) string {
	return testbed.Request(7, method, `{`+meta(stateless)+`}`)
}

func statelessCall(tool, arguments string) string {
	return testbed.Request(7, "tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s,%s}`, tool, arguments, meta(stateless)))
}

func routed(method string, more ...string) []string {
	return slices.Concat([]string{version, stateless, "Mcp-Method", method}, more)
}

func TestStatelessResults(t *testing.T) {
	s := startPatient(t, nil)
	hints := []string{`"ttlMs":60000`, `"cacheScope":"private"`}
	result := func(body string, headers ...string) string {
		t.Helper()
		r := post(s, body, append(headers, "Mcp-Session-Id", "old")...)
		equal(t, r.Body, fmt.Sprint(r.Status, r.Header.Get("Mcp-Session-Id")), "200")
		result := string(testbed.ParseMessage(t, r.Body).Result)
		testbed.Contains(t, result, `"resultType":"complete"`, `"io.modelcontextprotocol/serverInfo":{"name":"aipi-bridge"`)
		return result
	}
	discovery := result(statelessRequest("server/discover"), routed("server/discover")...)
	testbed.Contains(t, discovery, `"supportedVersions":["2026-07-28","2025-11-25","2025-06-18","2025-03-26","2024-11-05"]`, `"capabilities":{"tools":{}}`)
	testbed.Contains(t, discovery, hints...)
	testbed.Contains(t, result(statelessRequest("tools/list"), routed("tools/list")...), hints...)
	for _, name := range []string{"random_roll", "=?base64?cmFuZG9tX3JvbGw=?="} {
		rolled := result(statelessCall("random_roll", `{"notation":"d6"}`), routed("tools/call", "Mcp-Name", name)...)
		testbed.Contains(t, rolled, `"structuredContent"`)
		testbed.Omits(t, rolled, hints...)
	}
	testbed.Contains(t, result(statelessCall("random_roll", `{}`), routed("tools/call", "Mcp-Name", "random_roll")...), `"isError":true`)
	equal(t, "a notification", post(s, initialized, version, stateless).Status, http.StatusAccepted)
}

func TestStatelessChecks(t *testing.T) {
	s := startPatient(t, nil)
	list, dice := statelessRequest("tools/list"), statelessCall("random_roll", `{"notation":"d6"}`)
	listWith := func(members string) string { return testbed.Request(7, "tools/list", `{`+members+`}`) }
	type check struct {
		body         string
		headers      []string
		status, code int
	}
	checks := map[string]check{
		"no _meta":                 {listWith(``), routed("tools/list"), 400, -32602},
		"no capabilities":          {listWith(`"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}`), routed("tools/list"), 400, -32602},
		"no revision":              {listWith(`"_meta":{"io.modelcontextprotocol/clientCapabilities":{}}`), routed("tools/list"), 400, -32602},
		"a number for a revision":  {listWith(`"_meta":{"io.modelcontextprotocol/protocolVersion":2026}`), []string{version, ""}, 400, -32602},
		"mistyped params":          {listWith(`"cursor":1,` + meta(stateless)), routed("tools/list"), 400, -32602},
		"no version header":        {list, []string{version, "", "Mcp-Method", "tools/list"}, 400, -32020},
		"an older version header":  {list, []string{version, "2025-11-25", "Mcp-Method", "tools/list"}, 400, -32020},
		"an older _meta":           {listWith(meta("2025-11-25")), routed("tools/list"), 400, -32020},
		"a future revision":        {listWith(meta("2099-01-01")), []string{version, "2099-01-01"}, 400, -32022},
		"no Mcp-Method":            {list, routed(""), 400, -32020},
		"Mcp-Method in other case": {list, routed("Tools/List"), 400, -32020},
		"Mcp-Method twice":         {list, routed("tools/list", "Mcp-Method", "tools/list"), 400, -32020},
		"a call posing as a list":  {dice, routed("tools/list", "Mcp-Name", "random_roll"), 400, -32020},
		"no Mcp-Name":              {dice, routed("tools/call"), 400, -32020},
		"another tool's name":      {dice, routed("tools/call", "Mcp-Name", "gtd_task_list"), 400, -32020},
		"two names":                {dice, routed("tools/call", "Mcp-Name", "random_roll", "Mcp-Name", "gtd_task_list"), 400, -32020},
		"upper-case base64 marker": {dice, routed("tools/call", "Mcp-Name", "=?BASE64?cmFuZG9tX3JvbGw=?="), 400, -32020},
		"unpadded base64":          {dice, routed("tools/call", "Mcp-Name", "=?base64?cmFuZG9tX3JvbGw?="), 400, -32020},
		"an unknown tool":          {statelessCall("gtd_task_update", `{}`), routed("tools/call", "Mcp-Name", "gtd_task_update"), 200, -32602},
	}
	for _, method := range []string{"initialize", "ping", "logging/setLevel", "prompts/list", "resources/list"} {
		checks[method] = check{statelessRequest(method), routed(method), 404, -32601}
	}
	for name, c := range checks {
		r := post(s, c.body, c.headers...)
		equal(t, name, r.Status, c.status)
		wantError(t, name, testbed.ParseMessage(t, r.Body), c.code, "7")
	}
	testbed.Contains(t, post(s, checks["mistyped params"].body, routed("tools/list")...).Body, "/params/cursor")
	for _, batch := range []string{"[" + list + "]", "[" + ping + "]", "[1]"} {
		r := post(s, batch, version, stateless)
		equal(t, batch, r.Status, http.StatusBadRequest)
		wantError(t, batch, testbed.ParseMessage(t, r.Body), -32600, "")
	}
	equal(t, "rolls", s.Army.Handled(standin.SubjectRoll), 0)
}

func TestOlderRevisionsGoByTheBodyWhateverTheHeadersSay(t *testing.T) {
	s := startPatient(t, nil)
	testbed.Contains(t, post(s, roll(1), "Mcp-Method", "tools/call", "Mcp-Name", "gtd_task_list").Body, `"rolls"`)
	equal(t, "lists", s.Army.Handled(standin.SubjectList), 0)
}

func TestHangingUpCancelsACall(t *testing.T) {
	s := startPatient(t, nil)
	s.Army.Hold(standin.SubjectRoll)
	body := statelessCall("random_roll", `{"notation":"d6"}`)
	conn := dial(s, "POST /mcp HTTP/1.1", body, version+": "+stateless, "Mcp-Method: tools/call", "Mcp-Name: random_roll", fmt.Sprint("Content-Length: ", len(body)))
	s.AwaitHandled(standin.SubjectRoll, 1)
	conn.Close()
	s.AwaitLog("call", "outcome", "cancelled")
}

func TestASubscriptionIsAcknowledgedWithNothingAndEnded(t *testing.T) {
	s := startPatient(t, nil)
	request := statelessRequest("subscriptions/listen")
	overHTTP := post(s, request, routed("subscriptions/listen")...)
	equal(t, "the status", overHTTP.Status, http.StatusOK)
	acknowledged, ended, _ := strings.Cut(overHTTP.Body, "\n\n")
	const id = `"io.modelcontextprotocol/subscriptionId":7`
	testbed.Contains(t, acknowledged, `"method":"notifications/subscriptions/acknowledged"`, `"notifications":{}`, id)
	testbed.Contains(t, ended, `"id":7,"result":{"resultType":"complete"`, id)
}
