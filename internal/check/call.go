package check

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/access"
	"aipibridge/internal/outcome"
)

// Arguments are a tool's arguments as typed. The bridge converts numbers.
type Arguments map[string]values

// values is a string in JSON, or a list when there are several.
type values []string

func (v values) MarshalJSON() ([]byte, error) {
	if len(v) == 1 {
		return json.Marshal(v[0])
	}
	return json.Marshal([]string(v))
}

// ParseArguments reads name=value words. A name given again makes a list.
func ParseArguments(words []string) (Arguments, error) {
	arguments := Arguments{}
	for i, word := range words {
		name, value, found := strings.Cut(word, "=")
		switch {
		case !utf8.ValidString(word):
			return nil, fmt.Errorf("argument %d is not UTF-8 text", i+1)
		case !found || name == "":
			return nil, fmt.Errorf("argument %d is not name=value: quote a value that has spaces, as in title='Oil the gate'", i+1)
		}
		arguments[name] = append(arguments[name], value)
	}
	return arguments, nil
}

// A Result is what a tool answered.
type Result struct {
	Text    string
	IsError bool
	// JSON is the whole MCP result, on one line.
	JSON string
}

// Call calls one tool, once: over /mcp if the URL names it, and otherwise over SSE.
func (c *Client) Call(ctx context.Context, tool string, arguments Arguments) (Result, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()

	s := &session{transport: streamable{c}}
	if c.target.transport != transportMCP {
		stream, err := c.openStream(ctx)
		if err != nil {
			return Result{}, c.explain(err)
		}
		defer stream.close()
		s.transport = stream
	}
	if _, err := s.handshake(ctx, c.name); err != nil {
		return Result{}, c.explain(err)
	}
	result, err := s.callTool(ctx, tool, arguments)
	if err != nil {
		return Result{}, c.explainCall(ctx, s, tool, err)
	}
	return Result{Text: c.safe(result.Text), IsError: result.IsError, JSON: c.safe(result.JSON)}, nil
}

func (c *Client) explainCall(ctx context.Context, s *session, tool string, err error) *Problem {
	p := c.explain(err)
	if p.Cause == causeProtocolError {
		if offered, err := s.toolNames(ctx); err == nil && !slices.Contains(offered, tool) {
			return c.explain(&Problem{string(outcome.UnknownTool), fmt.Sprintf("This caller has no tool named %q.", tool),
				"Choose from " + strings.Join(offered, ", ") + "."})
		}
	}
	if refused := p.Cause == causeRefused || p.aboutCredential(); !refused && !slices.Contains(access.ReadOnly.Names(), tool) {
		p.Detail += " The call may have taken effect: search before repeating it."
	}
	return p
}

func (s *session) callTool(ctx context.Context, tool string, arguments Arguments) (Result, error) {
	params := struct {
		Name      string    `json:"name"`
		Arguments Arguments `json:"arguments"`
	}{tool, arguments}
	var whole jsontext.Value
	if err := s.request(ctx, "tools/call", params, &whole); err != nil {
		return Result{}, err
	}
	var result struct {
		Content []struct {
			Text string `json:"text"`
		} `json:"content"`
		IsError bool `json:"isError"`
	}
	if json.Unmarshal(whole, &result) != nil || len(result.Content) != 1 || result.Content[0].Text == "" || whole.Compact() != nil {
		return Result{}, malformed("The tool's result is not one text.")
	}
	return Result{Text: result.Content[0].Text, IsError: result.IsError, JSON: string(whole)}, nil
}
