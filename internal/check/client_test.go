package check

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"aipibridge/e2e/testbed"
)

func TestURLsAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string][3]string{
		"https://a.example":                  {"https://a.example/sse", "", "https://a.example"},
		"HTTPS://a.example/sse/\r\n":         {"https://a.example/sse", "/sse", "https://a.example"},
		"a.example/mcp":                      {"https://a.example/sse", "/mcp", "https://a.example"},
		"localhost:39895":                    {"http://localhost:39895/sse", "", "http://localhost:39895"},
		"[::1]:39895/":                       {"http://[::1]:39895/sse", "", "http://[::1]:39895"},
		"https://a.example/mcp/sse":          {"https://a.example/mcp/sse", "/sse", "https://a.example/mcp"},
		"https://a.example/pre/k/SECRET/mcp": {"https://a.example/pre/k/SECRET/sse", "/mcp", "https://a.example/pre"},
		"https://a.example/k/SECRET":         {"https://a.example/k/SECRET/sse", "", "https://a.example"},
	} {
		target, err := parseAddress(typed)
		if got := [3]string{target.url(overSSE), target.endpoint, target.base}; err != nil || got != want {
			t.Errorf("%q: got %q, %v; want %q", typed, got, err, want)
		}
	}
}

func TestABadURLIsRefusedWithoutBeingQuoted(t *testing.T) {
	for _, typed := range []string{
		"", "ftp://a.example/k/SECRET", "https://a.example:port/k/SECRET", "https://SECRET@a.example",
		"https://a.example/sse?token=SECRET", "https://a.example/k/SECRET/messages", "https:///k/SECRET",
	} {
		if _, err := parseAddress(typed); err == nil || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q: %v", typed, err)
		}
	}
}

func TestArguments(t *testing.T) {
	arguments, err := encodeArguments([]string{"title=a=b, c", "labels=x", "labels=y", "context="})
	got := jsontext.Value(arguments)
	testbed.Check(t, got.Canonicalize())
	if want := `{"context":"","labels":["x","y"],"title":"a=b, c"}`; err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
	for _, word := range []string{"gate", "=x", "title=\xff"} {
		if _, err := encodeArguments([]string{word}); err == nil {
			t.Errorf("%q was accepted", word)
		}
	}
}

func TestPrintableTextCannotDriveATerminalAndStaysTheSameJSON(t *testing.T) {
	tricky := rapid.StringOf(rapid.OneOf(rapid.Rune(), rapid.SampledFrom([]rune("\x1b\a\b\r\x7f\u009b\u202e\u2028\\\""))))
	for seed := range 500 {
		text := tricky.Example(seed)
		if shown := new(Client).safe(text); strings.ContainsFunc(shown, func(r rune) bool {
			return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
		}) {
			t.Fatalf("%q is shown as %q", text, shown)
		}
		encoded, _ := json.Marshal(text)
		var decoded string
		if err := json.Unmarshal([]byte(new(Client).safe(string(encoded))), &decoded); err != nil || decoded != text {
			t.Fatalf("%q comes back from JSON as %q: %v", text, decoded, err)
		}
	}
}

func client(t *testing.T, path string, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	c, err := New(Options{URL: server.URL + path, Token: testbed.Token, Timeout: testbed.Patience})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestTheTokenGoesToNoOtherOrigin(t *testing.T) {
	var requests atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer elsewhere.Close()
	redirect := func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
	}
	announce := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "event: endpoint\ndata: %s/messages\n\n", elsewhere.URL)
	}
	for _, c := range []struct {
		path    string
		handler http.HandlerFunc
		cause   string
	}{{"/sse", redirect, "not_a_bridge"}, {"/mcp", redirect, "not_a_bridge"}, {"/sse", announce, "not_a_bridge"}} {
		_, err := client(t, c.path, c.handler).Call(t.Context(), []string{"random_roll"})
		if err == nil || !strings.HasPrefix(err.Error(), c.cause+":") || requests.Load() != 0 {
			t.Errorf("%s: %v, after %d requests elsewhere", c.path, err, requests.Load())
		}
	}
}

func TestAServersWordsAreShownWithoutCredentialsOrControls(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		_ = json.MarshalWrite(w, map[string]string{"reason": "odd", "remedy": "\x1b[2J\nok " + r.URL.Path + r.Header.Get("Authorization")})
	}
	for _, path := range []string{"/sse", "/mcp", "/k/SECRET/sse", "/k/SECRET/mcp"} {
		_, err := client(t, path, echo).Call(t.Context(), []string{"random_roll"})
		if text := fmt.Sprint(err); !strings.Contains(text, `\u001b[2J ok /`) || strings.Contains(text, "SECRET") || strings.Contains(text, testbed.Token) {
			t.Errorf("%s: %q", path, text)
		}
	}
}

func TestAResultWithoutEvidenceIsAFailure(t *testing.T) {
	for _, answer := range []string{
		``, `{}`, `{"id":3,"result":{}}`, `{"id":3,"result":null}`, `{"id":3,"result":{"content":[{"text":""}]}}`,
		`{"id":9,"result":{"content":[{"text":"Created"}]}}`, `{"id":3,"result":{"content":[{"text":"Cre`,
	} {
		answers := []string{`{"id":1,"result":{"protocolVersion":"2025-11-25"}}`, "", `{"id":2,"result":{"tools":[{"name":"gtd_task_create"}]}}`, answer}
		var requests atomic.Int32
		c := client(t, "/mcp", func(w http.ResponseWriter, _ *http.Request) {
			i := requests.Add(1) - 1
			if i == 1 {
				w.WriteHeader(http.StatusAccepted)
			}
			fmt.Fprint(w, answers[i])
		})
		_, err := c.Call(t.Context(), []string{"gtd_task_create"})
		if err == nil || !strings.Contains(err.Error(), "may have taken effect") || requests.Load() != 4 {
			t.Errorf("%s: %v, after %d requests", answer, err, requests.Load())
		}
	}
}

func TestAnInterruptedCheckFails(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	c := client(t, "", func(http.ResponseWriter, *http.Request) {})
	interrupt()
	if report, err := (Plan{Bridge: c}).Check(ctx, io.Discard); err == nil || report.OK || len(report.Steps) != 1 {
		t.Errorf("%+v", report)
	}
}
