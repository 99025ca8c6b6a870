package mcp

import (
	"encoding/base64"
	"slices"
	"strings"
)

// revisionOf decides which revision a message is in. A mismatch is an error, never a downgrade.
func (p *Peer) revisionOf(m *message) (string, *Refusal) {
	header, agree := single(p.Headers.Revision)
	switch {
	case !agree:
		return "", mismatch("MCP-Protocol-Version")
	case p.Transport == SSE: // the stateless revision has no binding to it
	case header == revisionStateless && m.Method == "initialize" && !present(m.Params.Meta.Revision) && p.Headers.Method == nil:
		// A client that hopes for the newest revision in the header still negotiates in the body.
	case header == revisionStateless, present(m.Params.Meta.Revision):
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
	return "", badRevision(header)
}

func (p *Peer) checkStateless(m *message, header string) *Refusal {
	revision, overHTTP := stringOf(m.Params.Meta.Revision), p.Transport == Streamable
	switch {
	case !m.isRequest():
		return nil
	case revision == "" || m.Params.Meta.Capabilities.Kind() != '{':
		return invalidParams("Put io.modelcontextprotocol/protocolVersion and io.modelcontextprotocol/clientCapabilities in params._meta.")
	case overHTTP && header != revision:
		return mismatch("MCP-Protocol-Version")
	case revision != revisionStateless:
		return badRevision(revision)
	case overHTTP && !slices.Equal(p.Headers.Method, []string{m.Method}):
		return mismatch("Mcp-Method")
	case overHTTP && m.Method == "tools/call" && (len(p.Headers.Name) != 1 || decodeHeader(p.Headers.Name[0]) != m.Params.Name):
		return mismatch("Mcp-Name")
	case m.Method != "server/discover" && m.Method != "tools/list" && m.Method != "tools/call":
		return unknownMethod()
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

func mismatch(header string) *Refusal {
	return refuse(codeHeaderMismatch, "header_mismatch", "Send the header "+header+" once, with the value that the body has.")
}
