package check

import (
	"context"
	"fmt"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// revision is the newest that both transports carry.
const revision = "2025-11-25"

type request struct {
	JSONRPC string `json:"jsonrpc"`
	ID      int    `json:"id,omitzero"` // zero in a notification
	Method  string `json:"method"`
	Params  any    `json:"params,omitzero"`
}

type message struct {
	ID     jsontext.Value `json:"id"`
	Result jsontext.Value `json:"result"`
	Error  *struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	} `json:"error"`
}

// A transport delivers one encoded request and returns the response with that
// id, or nothing for the id of a notification.
type transport interface {
	exchange(ctx context.Context, id int, body []byte) (message, error)
}

// A session is MCP over a transport, one request at a time.
type session struct {
	transport transport
	lastID    int
}

func (s *session) request(ctx context.Context, method string, params, result any) error {
	s.lastID++
	answer, err := s.send(ctx, request{ID: s.lastID, Method: method, Params: params})
	switch {
	case err != nil:
		return err
	case answer.Error != nil:
		return &Problem{causeProtocolError, fmt.Sprintf("%s got error %d: %s.", method, answer.Error.Code, answer.Error.Message),
			"Check that the URL is the bridge's, and read its log."}
	case string(answer.ID) != strconv.Itoa(s.lastID) || json.Unmarshal(answer.Result, result) != nil:
		return malformed("The answer to " + method + " is not its result.")
	}
	return nil
}

func (s *session) send(ctx context.Context, r request) (message, error) {
	r.JSONRPC = "2.0"
	body, err := json.Marshal(r)
	if err != nil {
		return message{}, err
	}
	return s.transport.exchange(ctx, r.ID, body)
}

type implementation struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// handshake returns a few words about the server.
func (s *session) handshake(ctx context.Context, client implementation) (string, error) {
	params := struct {
		ProtocolVersion string         `json:"protocolVersion"`
		Capabilities    struct{}       `json:"capabilities"`
		ClientInfo      implementation `json:"clientInfo"`
	}{ProtocolVersion: revision, ClientInfo: client}
	var result struct {
		ProtocolVersion string         `json:"protocolVersion"`
		ServerInfo      implementation `json:"serverInfo"`
	}
	if err := s.request(ctx, "initialize", params, &result); err != nil {
		return "", err
	}
	if result.ProtocolVersion == "" {
		return "", malformed("The answer to initialize names no protocol revision.")
	}
	_, err := s.send(ctx, request{Method: "notifications/initialized"})
	return fmt.Sprintf("%s %s, revision %s", result.ServerInfo.Name, result.ServerInfo.Version, result.ProtocolVersion), err
}

func (s *session) toolNames(ctx context.Context) ([]string, error) {
	var result struct {
		Tools []struct {
			Name string `json:"name"`
		} `json:"tools"`
	}
	err := s.request(ctx, "tools/list", nil, &result)
	var names []string
	for _, tool := range result.Tools {
		names = append(names, tool.Name)
	}
	return names, err
}

// streamable is Streamable HTTP as the bridge speaks it: no session, and answers in JSON.
type streamable struct{ *Client }

func (s streamable) exchange(ctx context.Context, id int, body []byte) (message, error) {
	headers := s.credentials()
	headers["MCP-Protocol-Version"] = revision
	r, err := s.do(ctx, http.MethodPost, s.target.forCaller(transportMCP), headers, body)
	if err != nil || id == 0 && r.StatusCode == http.StatusAccepted {
		return message{}, err
	}
	var answer message
	if json.Unmarshal(r.body, &answer) != nil || answer.Error == nil && (answer.Result == nil || r.StatusCode != http.StatusOK) {
		return message{}, s.unexpected(r)
	}
	return answer, nil
}
