package check

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// revision is the newest that both transports carry.
const revision = "2025-11-25"

// A session is MCP over either transport, one request at a time.
type session struct {
	*Client
	postTo string
	stream *stream // nil over /mcp, where each answer comes in the response
	lastID int
	tools  []string // that the caller is offered
}

// open does what a vendor does before its first call. A stream lasts as long as ctx.
func (c *Client) open(ctx context.Context, endpoint string) (s *session, err error) {
	s = &session{Client: c, postTo: c.url(endpoint)}
	if endpoint == overSSE {
		s.stream = c.subscribe(ctx)
		s.postTo, err = s.awaitEndpoint()
		if err != nil {
			return nil, err
		}
	}
	hello := fmt.Sprintf(`{"protocolVersion":%q,"capabilities":{},"clientInfo":{"name":%q,"version":"1"}}`, revision, c.name)
	if err := s.request(ctx, "initialize", hello, &struct{}{}); err != nil {
		return nil, err
	}
	if _, err := s.post(ctx, `{"jsonrpc":"2.0","method":"notifications/initialized"}`); err != nil {
		return nil, err
	}
	var list struct {
		Tools []struct {
			Name string `json:"name"`
		} `json:"tools"`
	}
	err = s.request(ctx, "tools/list", "{}", &list)
	for _, tool := range list.Tools {
		s.tools = append(s.tools, tool.Name)
	}
	return s, err
}

// awaitEndpoint reads the stream's first event, which says where to post.
func (s *session) awaitEndpoint() (string, error) {
	data, err := s.stream.next()
	if err != nil {
		return "", err
	}
	base, _ := url.Parse(s.postTo) // the stream was opened with it
	endpoint, err := base.Parse(string(data))
	if err != nil || endpoint.Scheme != base.Scheme || endpoint.Host != base.Host {
		return "", notABridge("The stream's endpoint is on another origin, so nothing was sent there.")
	}
	return endpoint.String(), nil
}

// request takes its params as JSON text.
func (s *session) request(ctx context.Context, method, params string, result any) error {
	s.lastID++
	data, err := s.post(ctx, fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, s.lastID, method, params))
	if err == nil && s.stream != nil {
		data, err = s.stream.next()
	}
	if err != nil {
		return err
	}
	var answer struct {
		ID     int            `json:"id"`
		Result jsontext.Value `json:"result"`
		Error  struct {
			Message string `json:"message"`
		} `json:"error"`
	}
	err = json.Unmarshal(data, &answer)
	if answer.Error.Message != "" {
		return &Problem{"refused", method + " got the error: " + answer.Error.Message, "Read the bridge's log or its status page."}
	}
	if err != nil || answer.ID != s.lastID || json.Unmarshal(answer.Result, result) != nil {
		return notABridge("The answer to " + method + " is not its result.")
	}
	return nil
}

func (s *session) post(ctx context.Context, message string) ([]byte, error) {
	return s.fetch(ctx, http.MethodPost, s.postTo, message)
}
