package mcp

import (
	"strings"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/tools"
)

// The catalogue holds every answer that never changes, encoded once.
type catalogue struct {
	handshakes map[string]string // by revision
	entries    map[string][]entry
	discovery  string
	cacheHints string
	// statelessClosing ends each result of the stateless revision.
	statelessClosing string
}

type entry struct {
	tool    access.Set
	encoded string
}

type implementation struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

type introduction struct {
	Capabilities struct {
		Tools struct{} `json:"tools"`
	} `json:"capabilities"`
	Instructions string `json:"instructions"`
}

func newCatalogue(version string) *catalogue {
	self, intro := implementation{"aipi-bridge", version}, introduction{Instructions: tools.Instructions}
	c := &catalogue{handshakes: map[string]string{}, entries: map[string][]entry{}}
	for _, revision := range Revisions {
		c.handshakes[revision] = members(struct {
			Revision string         `json:"protocolVersion"`
			Self     implementation `json:"serverInfo"`
			introduction
		}{revision, self, intro})
		for _, tool := range tools.Catalogue() {
			c.entries[revision] = append(c.entries[revision], entry{tool.Set, describe(tool, revision)})
		}
	}
	// Private and brief, because the list depends on the caller, whose tools can change.
	c.cacheHints = "," + members(struct {
		TTL   int64  `json:"ttlMs"`
		Scope string `json:"cacheScope"`
	}{time.Minute.Milliseconds(), "private"})
	c.discovery = members(struct {
		Revisions []string `json:"supportedVersions"`
		introduction
	}{Revisions, intro}) + c.cacheHints
	c.statelessClosing = `,"resultType":"complete","_meta":{"io.modelcontextprotocol/serverInfo":{` + members(self) + "}}}}"
	return c
}

func describe(tool *tools.Tool, revision string) string {
	described := struct {
		Name        string        `json:"name"`
		Title       string        `json:"title,omitzero"`
		Description string        `json:"description"`
		Schema      *tools.Schema `json:"inputSchema"`
		Hints       *tools.Hints  `json:"annotations,omitzero"`
	}{Name: tool.Name, Description: tool.Description, Schema: tool.Schema()}
	if revision >= revisionAssumed {
		described.Hints = &tool.Hints
	}
	if revision >= revisionStructured {
		described.Title = tool.Title
	}
	return "{" + members(described) + "}"
}

// list returns the members of a tools/list result.
func (c *catalogue) list(granted access.Set, revision string) string {
	var shown []string
	for _, e := range c.entries[revision] {
		if granted&e.tool != 0 {
			shown = append(shown, e.encoded)
		}
	}
	end := "]"
	if revision == revisionStateless {
		end += c.cacheHints
	}
	return `"tools":[` + strings.Join(shown, ",") + end
}

// closing ends a result and its response.
func (c *catalogue) closing(revision string) string {
	if revision == revisionStateless {
		return c.statelessClosing
	}
	return "}}"
}
