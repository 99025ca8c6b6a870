package mcp

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"aipibridge/internal/outcome"
)

// revisionOf decides which revision a message is in. A mismatch is an error, never a downgrade.
func (p *Peer) revisionOf(m *message) (string, *outcome.Refusal) {
	header, agree := single(p.Headers.Revision)
	switch {
	case !agree:
		return "", mismatch("MCP-Protocol-Version")
	case p.Transport == SSE: // the stateless revision has no binding to it
	case header == revisionStateless && m.Method == "initialize" && isEmpty(m.Params.Meta.Revision) && p.Headers.Method == nil:
		// A client that hopes for the newest revision in the header still negotiates in the body.
	case header == revisionStateless, !isEmpty(m.Params.Meta.Revision):
		return revisionStateless, p.checkStateless(m, header)
	}
	switch {
	case m.Method == "initialize":
		return negotiate(stringOf(m.Params.ProtocolVersion)), nil
	case p.Session != nil:
		return p.Session.revisionOr(revisionAssumed), nil
	case header == "":
		return revisionAssumed, nil
	case hasHandshake(header):
		return header, nil
	}
	return "", &outcome.Refusal{Reason: outcome.UnsupportedRevision}
}

func (p *Peer) askedRevision(m *message) string {
	header, _ := single(p.Headers.Revision)
	return cmp.Or(stringOf(m.Params.Meta.Revision), header)
}

func (p *Peer) checkStateless(m *message, header string) *outcome.Refusal {
	revision, overHTTP := stringOf(m.Params.Meta.Revision), p.Transport == Streamable
	capabilities := m.Params.Meta.Capabilities
	switch {
	case !m.isRequest():
		return nil
	case revision == "" || !present(capabilities) || capabilities.Kind() != '{' && !isEmpty(capabilities):
		return refuse(outcome.InvalidParams, "Put io.modelcontextprotocol/protocolVersion and io.modelcontextprotocol/clientCapabilities in params._meta.")
	case overHTTP && header != revision:
		return mismatch("MCP-Protocol-Version")
	case revision != revisionStateless:
		return &outcome.Refusal{Reason: outcome.UnsupportedRevision}
	case overHTTP && !slices.Equal(p.Headers.Method, []string{m.Method}):
		return mismatch("Mcp-Method")
	case overHTTP && m.Method == "tools/call" && (len(p.Headers.Name) != 1 || decodeHeader(p.Headers.Name[0]) != m.Params.Name):
		return mismatch("Mcp-Name")
	case m.Method != "server/discover" && m.Method != "tools/list" && m.Method != "tools/call":
		return &outcome.Refusal{Reason: outcome.UnknownMethod}
	}
	return nil
}

// single returns a header's one value. Clients that set it twice get a comma between.
func single(values []string) (value string, agree bool) {
	for _, line := range values {
		for next := range strings.SplitSeq(line, ",") {
			if next = strings.TrimSpace(next); value != "" && next != value {
				return "", false
			}
			value = next
		}
	}
	return value, true
}

func decodeHeader(value string) string {
	encoded, opened := strings.CutPrefix(value, "=?base64?")
	encoded, closed := strings.CutSuffix(encoded, "?=")
	if decoded, err := base64.StdEncoding.DecodeString(encoded); opened && closed && err == nil {
		return string(decoded)
	}
	return value
}

func mismatch(header string) *outcome.Refusal {
	return refuse(outcome.HeaderMismatch, "Send the header %s once, with the value that the body has.", header)
}
