package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/access"
)

// values are those of one argument, as typed. The bridge converts numbers.
type values []string

// MarshalJSON makes a list only of several.
func (v values) MarshalJSON() ([]byte, error) {
	if len(v) == 1 {
		return json.Marshal(v[0])
	}
	return json.Marshal([]string(v))
}

// encodeArguments makes a JSON object of name=value words. A name given again makes a list.
func encodeArguments(words []string) (string, error) {
	arguments := map[string]values{}
	for i, word := range words {
		name, value, found := strings.Cut(word, "=")
		if !found || name == "" {
			return "", fmt.Errorf("argument %d is not name=value: quote a value that has spaces, as in title='Oil the gate'", i+1)
		}
		arguments[name] = append(arguments[name], value)
	}
	object, err := json.Marshal(arguments) // which refuses what is not UTF-8
	return string(object), err
}

// A Result is what a tool answered.
type Result struct {
	Text string
	// JSON is the whole MCP result.
	JSON    string
	isError bool
}

// Call calls one tool, once: over /mcp if the URL names it, and otherwise over SSE. The words are the
// tool's name, and then name=value for each argument. A tool's own failure is both a result and an error.
func (c *Client) Call(ctx context.Context, words []string) (result Result, err error) {
	tool := words[0]
	arguments, err := encodeArguments(words[1:])
	if err != nil {
		return result, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	s, err := c.open(ctx, cmp.Or(c.endpoint, overSSE))
	if err == nil && !slices.Contains(s.tools, tool) {
		err = &Problem{"unknown_tool", "This caller has no tool named " + tool + ".", "Choose from " + strings.Join(s.tools, ", ") + "."}
	}
	if err != nil {
		return result, c.explain(err)
	}
	result, err = s.call(ctx, tool, arguments)
	mayWrite := access.Named(tool)&access.ReadOnly == 0
	switch {
	case err != nil && mayWrite:
		err = c.explain(err).and("The call may have taken effect: search before repeating it.")
	case err != nil:
		err = c.explain(err)
	case result.isError:
		err = errors.New(result.Text)
	}
	return result, err
}

// call takes the arguments as JSON text.
func (s *session) call(ctx context.Context, tool, arguments string) (Result, error) {
	var whole jsontext.Value
	if err := s.request(ctx, "tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments), &whole); err != nil {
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
	return Result{s.safe(result.Content[0].Text), s.safe(string(whole)), result.IsError}, nil
}
