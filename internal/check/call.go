package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/access"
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
		if !found || name == "" || !utf8.ValidString(word) {
			return nil, fmt.Errorf("argument %d is not name=value in UTF-8: quote a value that has spaces, as in title='Oil the gate'", i+1)
		}
		arguments[name] = append(arguments[name], value)
	}
	return arguments, nil
}

// A Result is what a tool answered.
type Result struct {
	Text    string
	IsError bool
	// JSON is the whole MCP result.
	JSON string
}

// Call calls one tool, once: over /mcp if the URL names it, and otherwise over SSE.
func (c *Client) Call(ctx context.Context, tool string, arguments Arguments) (Result, error) {
	ctx, cancel := context.WithTimeout(ctx, c.options.Timeout)
	defer cancel()
	s, err := c.open(ctx, cmp.Or(c.address.endpoint, overSSE))
	if err == nil && !slices.Contains(s.tools, tool) {
		err = &Problem{"unknown_tool", "This caller has no tool named " + tool + ".", "Choose from " + strings.Join(s.tools, ", ") + "."}
	}
	if err != nil {
		return Result{}, c.explain(err)
	}
	result, err := s.call(ctx, tool, arguments)
	if err == nil {
		return result, nil
	}
	p := c.explain(err)
	if !slices.Contains(access.ReadOnly.Names(), tool) {
		p.Detail += " The call may have taken effect: search before repeating it."
	}
	return Result{}, p
}

func (s *session) call(ctx context.Context, tool string, arguments Arguments) (Result, error) {
	params := struct {
		Name      string    `json:"name"`
		Arguments Arguments `json:"arguments"`
	}{tool, arguments}
	var whole jsontext.Value
	if err := s.request(ctx, "tools/call", params, &whole); err != nil {
		return Result{}, err
	}
	var result struct {
		Content [1]struct {
			Text string `json:"text"`
		} `json:"content"`
		IsError bool `json:"isError"`
	}
	if json.Unmarshal(whole, &result) != nil || result.Content[0].Text == "" {
		return Result{}, notABridge("The tool's result is not one text.")
	}
	return Result{s.safe(result.Content[0].Text), result.IsError, s.safe(string(whole))}, nil
}
