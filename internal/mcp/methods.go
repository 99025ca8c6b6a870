package mcp

import (
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/access"
	"aipibridge/internal/monitor"
	"aipibridge/internal/outcome"
	"aipibridge/internal/tools"
)

// A result has the members of every method's result but that of tools/call.
type result struct {
	Revision     string          `json:"protocolVersion,omitzero"`
	Revisions    []string        `json:"supportedVersions,omitzero"`
	Server       *implementation `json:"serverInfo,omitzero"`
	Capabilities jsontext.Value  `json:"capabilities,omitzero"`
	Instructions string          `json:"instructions,omitzero"`

	Tools     []toolEntry `json:"tools,omitzero"`
	Prompts   []struct{}  `json:"prompts,omitzero"`
	Resources []struct{}  `json:"resources,omitzero"`
	Templates []struct{}  `json:"resourceTemplates,omitzero"`

	// Of the stateless revision.
	CacheMillis int64      `json:"ttlMs,omitzero"`
	CacheScope  string     `json:"cacheScope,omitzero"`
	Type        string     `json:"resultType,omitzero"`
	Meta        resultMeta `json:"_meta,omitzero"`
}

type resultMeta struct {
	Server       *implementation `json:"io.modelcontextprotocol/serverInfo,omitzero"`
	Subscription jsontext.Value  `json:"io.modelcontextprotocol/subscriptionId,omitzero"`
}

type implementation struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

var capabilities = jsontext.Value(`{"tools":{}}`)

// dispatch runs a request's method.
func (s *Server) dispatch(r *request) (Outgoing, *outcome.Refusal) {
	if r.method == "tools/call" {
		return s.callTool(r)
	}
	stateless := r.revision == revisionStateless
	var res result
	if stateless {
		s.recordClient(r, r.meta.ClientInfo)
		res = s.statelessResult()
	} else if r.method == "server/discover" || r.method == "subscriptions/listen" {
		return Outgoing{}, &outcome.Refusal{Reason: outcome.UnknownMethod}
	}

	switch r.method {
	case "initialize":
		s.recordClient(r, r.params.ClientInfo)
		res = result{Revision: r.revision, Server: s.self(), Capabilities: capabilities, Instructions: tools.Instructions}
	case "server/discover":
		res.Revisions = Revisions
		res.Capabilities = capabilities
		res.Instructions = tools.Instructions
	case "tools/list":
		s.Monitor.Reached(r.Grant.Name, r.Transport, monitor.ListedTools)
		res.Tools = listTools(r.Grant.Tools, r.revision)
	case "subscriptions/listen":
		// The bridge offers no notifications, so it agrees to none and ends the subscription.
		r.notify(encodeNotification("notifications/subscriptions/acknowledged", acknowledgement{Meta: resultMeta{Subscription: r.id}}))
		res.Meta.Subscription = r.id

	// Some clients ask for these whatever the capabilities say, and show an error as a failed connection.
	case "ping", "logging/setLevel":
	case "prompts/list":
		res.Prompts = []struct{}{}
	case "resources/list":
		res.Resources = []struct{}{}
	case "resources/templates/list":
		res.Templates = []struct{}{}
	default:
		return Outgoing{}, &outcome.Refusal{Reason: outcome.UnknownMethod}
	}

	// Private and brief, because the list depends on the caller, whose tools can change.
	if stateless && !r.subscribes() {
		res.CacheScope = "private"
		res.CacheMillis = time.Minute.Milliseconds()
	}
	return Outgoing{Text: encode(envelope{ID: r.id, Result: &res})}, nil
}

type acknowledgement struct {
	Notifications struct{}   `json:"notifications"`
	Meta          resultMeta `json:"_meta"`
}

func (s *Server) self() *implementation { return &implementation{"aipi-bridge", s.Version} }

// statelessResult has what every result of that revision has.
func (s *Server) statelessResult() result {
	return result{Type: "complete", Meta: resultMeta{Server: s.self()}}
}

func (s *Server) recordClient(r *request, clientInfo jsontext.Value) {
	var client struct {
		Name    jsontext.Value `json:"name"`
		Version jsontext.Value `json:"version"`
	}
	_ = json.Unmarshal(clientInfo, &client) // a client that cannot name itself is served all the same
	s.Monitor.Connected(r.Grant.Name, r.Transport, r.revision, stringOf(client.Name), stringOf(client.Version))
}

type toolEntry struct {
	Name        string        `json:"name"`
	Title       string        `json:"title,omitzero"`
	Description string        `json:"description"`
	Schema      *tools.Schema `json:"inputSchema"`
	Hints       *tools.Hints  `json:"annotations,omitzero"`
}

func listTools(granted access.Set, revision string) []toolEntry {
	entries := []toolEntry{}
	for _, tool := range tools.Catalogue() {
		if granted&tool.Set == 0 {
			continue
		}
		entry := toolEntry{Name: tool.Name, Description: tool.Description, Schema: tool.Schema()}
		if revision >= revisionAssumed {
			entry.Hints = &tool.Hints
		}
		if revision >= revisionStructured {
			entry.Title = tool.Title
		}
		entries = append(entries, entry)
	}
	return entries
}
