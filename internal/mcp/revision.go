package mcp

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"aipibridge/internal/outcome"
)

// The revisions that differ in what the bridge does. Being dates, they compare as text.
const (
	revisionAssumed    = "2025-03-26" // of a client that names none; the first with annotations and the last with batches
	revisionStructured = "2025-06-18" // adds titles and structuredContent
	revisionHandshake  = "2025-11-25" // the last with initialize
	revisionStateless  = "2026-07-28"
)

// Revisions are all that the bridge speaks, newest first.
var Revisions = []string{revisionStateless, revisionHandshake, revisionStructured, revisionAssumed, "2024-11-05"}

func hasHandshake(revision string) bool {
	return slices.Contains(Revisions, revision) && revision <= revisionHandshake
}

// findRevision decides which revision the request is in. A mismatch is an error, never a downgrade.
func (r *request) findRevision() (string, *outcome.Refusal) {
	header, agree := single(r.Header["Mcp-Protocol-Version"])
	if !agree {
		return "", mismatch("MCP-Protocol-Version")
	}
	// A client that hopes for the newest revision in the header still negotiates in the body.
	negotiates := r.method == "initialize" && r.Header["Mcp-Method"] == nil
	statelessHeader := header == revisionStateless && !negotiates
	statelessBody := !isEmpty(r.meta.Revision) && r.Transport != SSE // that revision has no binding to SSE
	asked := stringOf(r.params.ProtocolVersion)
	switch {
	case statelessHeader || statelessBody:
		return revisionStateless, r.checkStateless(header)
	case r.method == "initialize" && hasHandshake(asked):
		return asked, nil
	case r.method == "initialize":
		return revisionHandshake, nil
	case r.Session != nil:
		return cmp.Or(r.Session.agreedRevision(), revisionAssumed), nil
	case header == "" || hasHandshake(header):
		return cmp.Or(header, revisionAssumed), nil
	}
	return "", unsupported(header)
}

var statelessMethods = []string{"server/discover", "tools/list", "tools/call", "subscriptions/listen"}

func (r *request) checkStateless(header string) *outcome.Refusal {
	revision := stringOf(r.meta.Revision)
	capabilities := r.meta.Capabilities
	emptyObject := present(capabilities) && isEmpty(capabilities)
	hasCapabilities := emptyObject || capabilities.Kind() == '{'
	overHTTP := r.Transport == Streamable
	name := stringOf(r.params.Name)
	encodedName := "=?base64?" + base64.StdEncoding.EncodeToString([]byte(name)) + "?="
	switch {
	case r.id == nil:
		return nil
	case revision == "" || !hasCapabilities:
		return refuse(outcome.InvalidParams, "Put io.modelcontextprotocol/protocolVersion and io.modelcontextprotocol/clientCapabilities in params._meta.")
	case overHTTP && header != revision:
		return mismatch("MCP-Protocol-Version")
	case revision != revisionStateless:
		return unsupported(revision)
	case overHTTP && !r.sentOnce("Mcp-Method", r.method):
		return mismatch("Mcp-Method")
	case overHTTP && r.method == "tools/call" && !r.sentOnce("Mcp-Name", name, encodedName):
		return mismatch("Mcp-Name")
	case !slices.Contains(statelessMethods, r.method):
		return &outcome.Refusal{Reason: outcome.UnknownMethod}
	}
	return nil
}

// sentOnce reports whether a header has one value, which is one of these spellings.
func (p *Peer) sentOnce(header string, spellings ...string) bool {
	values := p.Header[header]
	return len(values) == 1 && slices.Contains(spellings, values[0])
}

// single returns a header's one value. Clients that set it twice get a comma between.
func single(lines []string) (value string, agree bool) {
	for next := range strings.SplitSeq(strings.Join(lines, ","), ",") {
		next = strings.TrimSpace(next)
		if value != "" && next != value {
			return "", false
		}
		value = next
	}
	return value, true
}

func mismatch(header string) *outcome.Refusal {
	return refuse(outcome.HeaderMismatch, "Send the header %s once, with the value that the body has.", header)
}

func unsupported(revision string) *outcome.Refusal {
	return &outcome.Refusal{Reason: outcome.UnsupportedRevision, Data: struct {
		Supported []string `json:"supported"`
		Requested string   `json:"requested"`
	}{Revisions, fmt.Sprintf("%.64s", revision)}}
}
