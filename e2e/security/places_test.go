package security

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"aipibridge/e2e/testbed"
)

// A place is a request with a hole for a secret. SECRET takes it as it is, ESCAPED
// as a URL does, and "QUOTED" as JSON does.
type place struct {
	name                string
	line, headers, body string // line and body have defaults
}

const (
	dice      = `{"notation":"1d6"}`
	stateless = `"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}`
)

func initialize(revision, name, version string) string {
	return testbed.Request(1, "initialize", `{"protocolVersion":`+revision+`,"capabilities":{},"clientInfo":{"name":`+name+`,"version":`+version+`}}`)
}

func rollWithMeta(meta string) string {
	return testbed.Request(1, "tools/call", `{"name":"random_roll","arguments":`+dice+`,"_meta":{`+meta+`}}`)
}

// A valid trace and a valid origin are not among the places: both are taken as given.
var places = []place{
	{name: "the method", line: "SECRET /mcp"},
	{name: "the path", line: "POST /ESCAPED"},
	{name: "a path under a route", line: "POST /mcp/ESCAPED"},
	{name: "a secret path", line: "POST /k/ESCAPED/mcp"},
	{name: "a secret path with no route", line: "GET /k/ESCAPED"},
	{name: "the metadata's path", line: "GET /.well-known/oauth-protected-resource/ESCAPED"},
	{name: "a query name", line: "POST /mcp?ESCAPED=1"},
	{name: "a query value", line: "POST /mcp?token=ESCAPED"},
	{name: "the session id", line: "POST /messages?sessionId=ESCAPED"},
	{name: "a header name", headers: "SECRET: 1"},
	{name: "a header name on a 404", line: "GET /nowhere", headers: "SECRET: 1"},
	{name: "a header name with a foreign origin", headers: "Origin: https://foreign.example\r\nSECRET: 1"},
	{name: "a line that is no header", headers: "SECRET"},
	{name: "the origin", headers: "Origin: SECRET"},
	{name: "a preflight", line: "OPTIONS /mcp", headers: "Origin: http://localhost\r\nAccess-Control-Request-Headers: SECRET"},
	{name: "Authorization", headers: "Authorization: Bearer SECRET"},
	{name: "another scheme", headers: "Authorization: SECRET SECRET"},
	{name: "X-API-Key", headers: "X-API-Key: SECRET"},
	{name: "other headers", headers: "User-Agent: SECRET\r\nReferer: SECRET\r\nCookie: SECRET\r\nX-Forwarded-For: SECRET\r\nAccept: SECRET\r\nMcp-Session-Id: SECRET"},
	{name: "an address's zone", headers: "X-Forwarded-For: fe80::1%SECRET"},
	{name: "Content-Type", headers: "Content-Type: SECRET"},
	{name: "Content-Encoding", headers: "Content-Encoding: SECRET"},
	{name: "Transfer-Encoding", headers: "Transfer-Encoding: SECRET"},
	{name: "Last-Event-ID", line: "GET /sse", headers: "Last-Event-ID: SECRET"},
	{name: "the revision header", headers: "MCP-Protocol-Version: SECRET"},
	{name: "Mcp-Method", headers: "MCP-Protocol-Version: 2026-07-28\r\nMcp-Method: SECRET", body: rollWithMeta(stateless)},
	{name: "Mcp-Name", headers: "MCP-Protocol-Version: 2026-07-28\r\nMcp-Method: tools/call\r\nMcp-Name: SECRET", body: rollWithMeta(stateless)},
	{name: "traceparent", headers: "traceparent: SECRET"},
	{name: "traceparent in _meta", body: rollWithMeta(`"traceparent":"QUOTED"`)},
	{name: "a client's name that is cut off", body: initialize(`"2025-06-18"`, `"`+strings.Repeat("my ", 15)+`QUOTED"`, `"1"`)},
	{name: "a body that is no JSON", body: "SECRET"},
	{name: "a repeated key", body: `{"jsonrpc":"2.0","id":1,"method":"ping","QUOTED":1,"QUOTED":2}`},
	{name: "the JSON-RPC version", body: `{"jsonrpc":"QUOTED","id":1,"method":"ping"}`},
	{name: "the JSON-RPC method and id", body: `{"jsonrpc":"2.0","id":"QUOTED","method":"QUOTED"}`},
	{name: "a notification", body: `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"QUOTED","reason":"QUOTED"}}`},
	{name: "the revision", body: initialize(`"QUOTED"`, `"client"`, `"1"`)},
	{name: "the revision in _meta", headers: "MCP-Protocol-Version: SECRET", body: rollWithMeta(strings.Replace(stateless, "2026-07-28", "QUOTED", 1))},
	{name: "the client's name", body: initialize(`"2025-06-18"`, `"my client QUOTED"`, `"1"`)},
	{name: "the client's version", body: initialize(`"2025-06-18"`, `"client"`, `"QUOTED"`)},
	{name: "the client's name in _meta", headers: "MCP-Protocol-Version: 2026-07-28\r\nMcp-Method: server/discover",
		body: testbed.Request(1, "server/discover", `{"_meta":{`+stateless+`,"io.modelcontextprotocol/clientInfo":{"name":"QUOTED","version":"QUOTED"}}}`)},
	{name: "the tool's name", body: testbed.CallRequest(1, "QUOTED", "{}")},
	{name: "an argument's name", body: testbed.CallRequest(1, "random_roll", `{"notation":"1d6","QUOTED":1}`)},
	{name: "the only argument's name", body: testbed.CallRequest(1, "gtd_task_create", `{"QUOTED":"Buy milk"}`)},
	{name: "an argument's name in a write", body: testbed.CallRequest(1, "gtd_task_create", `{"title":"Buy milk","QUOTED":1}`)},
	{name: "an argument that is refused", body: testbed.CallRequest(1, "gtd_task_create", `{"title":"Buy milk","priority":"QUOTED"}`)},
}

func fill(template, secret string) string {
	quoted := strconv.Quote(secret)
	return strings.NewReplacer("SECRET", secret, "ESCAPED", url.PathEscape(secret), "QUOTED", quoted[1:len(quoted)-1]).Replace(template)
}

// post writes the request by hand, since net/http refuses to send many of them.
// It returns the response's status.
func (p place) post(rig *testbed.Rig, secret, token string) int {
	line, headers, body := "POST /mcp", "", testbed.CallRequest(1, "random_roll", dice)
	if p.line != "" {
		line = fill(p.line, secret)
	}
	if p.headers != "" {
		headers = fill(p.headers, secret) + "\r\n"
	}
	if p.body != "" {
		body = fill(p.body, secret)
	}
	if token != "" {
		headers += "Authorization: Bearer " + token + "\r\n"
	}
	if !strings.HasPrefix(line, "POST") {
		body = ""
	}
	conn := testbed.Must(net.Dial("tcp", rig.Addr))
	defer conn.Close()
	testbed.Check(rig.T, conn.SetDeadline(time.Now().Add(testbed.Patience)))
	fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: bridge\r\nContent-Length: %d\r\n%s\r\n%s", line, len(body), headers, body)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		rig.T.Fatalf("%s: %v", p.name, err)
	}
	return response.StatusCode
}
