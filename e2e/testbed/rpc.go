package testbed

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Revision is the protocol revision that the plain clients speak.
const Revision = "2025-11-25"

// Request spells a JSON-RPC request. The params are JSON text.
func Request(id int, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, id, method, params)
}

// CallRequest spells a tools/call. The arguments are JSON text.
func CallRequest(id int, tool, arguments string) string {
	return Request(id, "tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments))
}

// InitializeRequest spells the handshake of a client named "testbed".
func InitializeRequest(id int, revision string) string {
	return Request(id, "initialize",
		fmt.Sprintf(`{"protocolVersion":%q,"capabilities":{},"clientInfo":{"name":"testbed","version":"1"}}`, revision))
}

// A Message is one JSON-RPC response or notification from the bridge.
type Message struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params jsontext.Value `json:"params"`
	Result jsontext.Value `json:"result"`
	Error  *struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	} `json:"error"`
	Raw string `json:"-"`
}

// ParseMessage reads one message.
func ParseMessage(t testing.TB, text string) Message {
	t.Helper()
	message := Message{Raw: text}
	if err := json.Unmarshal([]byte(text), &message); err != nil {
		t.Fatalf("not a JSON-RPC message: %v: %s", err, text)
	}
	return message
}

// A Result is the result of a tool call.
type Result struct {
	Text    string
	IsError bool
	Data    Structured
}

// Structured has the fields of every tool's structuredContent.
type Structured struct {
	Tasks []struct {
		ID       string   `json:"id"`
		Title    string   `json:"title"`
		Status   string   `json:"status"`
		Priority string   `json:"priority"`
		Context  string   `json:"context"`
		Labels   []string `json:"labels"`
		DueDate  string   `json:"due_date"`
		Excerpt  string   `json:"excerpt"`
	} `json:"tasks"`
	Total      int    `json:"total"`
	NextOffset int    `json:"next_offset"`
	TaskID     string `json:"task_id"`
	Repeat     bool   `json:"repeat"`
	Results    []struct {
		Title   string `json:"title"`
		Content string `json:"content"`
	} `json:"results"`
	Notation string `json:"notation"`
	Rolls    []int  `json:"rolls"`
}

// Outcome is "ok", or the reason that a failed call's text starts with.
func (r Result) Outcome() string {
	if !r.IsError {
		return "ok"
	}
	reason, _, _ := strings.Cut(r.Text, ":")
	return reason
}

// ToolResult reads the message as the answer to a tool call.
func (m Message) ToolResult(t testing.TB) Result {
	t.Helper()
	var wire struct {
		Content []struct {
			Text string `json:"text"`
		} `json:"content"`
		IsError    bool       `json:"isError"`
		Structured Structured `json:"structuredContent"`
	}
	if err := json.Unmarshal(m.Result, &wire); err != nil || len(wire.Content) != 1 {
		t.Fatalf("not a tool result with one text (%v): %s", err, m.Raw)
	}
	return Result{Text: wire.Content[0].Text, IsError: wire.IsError, Data: wire.Structured}
}

// WantTools expects tools/list to give these names, sorted and joined by spaces.
func WantTools(t testing.TB, rpc func(method, params string) Message, want string) {
	t.Helper()
	var list struct {
		Tools []struct {
			Name string `json:"name"`
		} `json:"tools"`
	}
	Check(t, json.Unmarshal(rpc("tools/list", "{}").Result, &list))
	var names []string
	for _, tool := range list.Tools {
		names = append(names, tool.Name)
	}
	slices.Sort(names)
	if strings.Join(names, " ") != want {
		t.Errorf("the tools are %q, want %s", names, want)
	}
}
