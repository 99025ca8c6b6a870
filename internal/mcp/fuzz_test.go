package mcp

import (
	"bytes"
	"encoding/json" // a second reader
	"io"
	"strings"
	"testing"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/monitor"
	"aipibridge/internal/tools"
)

// FuzzHandle gives any body to a caller without tools, so that no call needs a
// broker, and has another JSON library check what was read and what is answered.
func FuzzHandle(f *testing.F) {
	const meta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
	for _, seed := range []string{
		`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","clientInfo":{"name":"a","version":1}}}`,
		`{"jsonrpc":"2.0","id":"\u2028","method":"tools/call","params":{"name":"random_roll","arguments":{},"_meta":{"progressToken":1}}}`,
		`{"jsonrpc":"2.0","id":1e3,"method":"tools/list","params":{` + meta + `}}`,
		`{"jsonrpc":"2.0","id":null,"method":"notifications/cancelled","params":{"requestId":"1"}}`,
		`[{"jsonrpc":"2.0","id":1,"method":"ping","params":[]},{"id":2,"method":3},null,{"jsonrpc":"2.0","method":"x"}]`,
		"{\"jsonrpc\":\"2.0\",\"id\":{\n},\"result\":{}}",
		"\uFEFF" + strings.Repeat("[", 40),
	} {
		for _, header := range []string{"", revisionHandshake, revisionStateless, "2099-01-01"} {
			f.Add([]byte(seed), header)
		}
	}
	server := &Server{Toolbox: new(tools.Toolbox), Monitor: monitor.New(io.Discard, monitor.Build{})}
	grant := access.Grant{Meter: access.NewMeter(access.Limits{Rate: 1e8, Timeout: time.Second})}

	f.Fuzz(func(t *testing.T, body []byte, header string) {
		for _, peer := range []Peer{
			{Grant: grant, Transport: Stdio, Session: new(Session)},
			{Grant: grant, Transport: Streamable, Header: map[string][]string{"Mcp-Protocol-Version": {header}, "Mcp-Method": {"tools/list"}}},
		} {
			batch, refused := Parse(body, peer)
			if refused != nil {
				checkResponses(t, string(refused.Response), false)
				continue
			}
			response := server.Handle(t.Context(), batch, func(Outgoing) {})
			checkAnswers(t, batch, objects(t, bytes.TrimPrefix(body, []byte("\uFEFF")), batch.isArray), string(response.Text))
		}
	})
}

// The names of members match exactly, which those of a struct in encoding/json do not.
type members map[string]json.RawMessage

func (o members) text(name string) (text string) {
	_ = json.Unmarshal(o[name], &text)
	return text
}

func objects(t *testing.T, text []byte, batch bool) []members {
	if !batch {
		text = []byte("[" + string(text) + "]")
	}
	var elements []json.RawMessage
	if err := json.Unmarshal(text, &elements); err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	read := make([]members, len(elements))
	for i := range elements {
		_ = json.Unmarshal(elements[i], &read[i]) // anything else has no members
	}
	return read
}

// checkAnswers wants one response for each request and each fault, in order, and no other.
func checkAnswers(t *testing.T, batch *Batch, sent []members, out string) {
	responses := checkResponses(t, out, batch.isArray)
	for i, message := range sent {
		r := batch.requests[i]
		if r.tool != nil && (message.text("method") != "tools/call" || objects(t, message["params"], false)[0].text("name") != r.tool.Name) {
			t.Fatalf("%s was read as a call of %s", message, r.tool.Name)
		}
		hasID := len(message["id"]) > 0 && string(message["id"]) != "null"
		if r.refused == nil && (!hasID || message.text("method") == "") {
			continue
		}
		if len(responses) == 0 {
			t.Fatalf("no response to %s", message)
		}
		response := responses[0]
		responses = responses[1:]
		needsID := response["id"] != nil || response["result"] != nil
		if needsID && !sameID([]byte(response["id"]), []byte(message["id"])) {
			t.Fatalf("%s is answered with %s", message, response)
		}
	}
	if len(responses) > 0 {
		t.Fatalf("%s answers nothing", responses)
	}
}

func checkResponses(t *testing.T, out string, batch bool) []members {
	if out == "" {
		return nil
	}
	if strings.ContainsAny(out, "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029") {
		t.Fatalf("not one line: %q", out)
	}
	responses := objects(t, []byte(out), batch)
	for _, r := range responses {
		idIsScalar := r["id"] == nil || strings.ContainsRune(`"-0123456789`, rune(r["id"][0]))
		if r.text("jsonrpc") != "2.0" || !idIsScalar || (r["result"] == nil) == (r["error"] == nil) || bytes.Contains(r["error"], []byte(`"code":-32603`)) {
			t.Fatalf("not a proper response: %s", out)
		}
	}
	return responses
}
