package tools

import (
	"fmt"
	"strings"
)

// A param declares one argument. The published schema and the checks both come from it.
type param struct {
	name, about string
	alias       string // its name in another tool, which models mix up
	kind        kind
	required    bool
	isFilter    bool
	most        int      // a number's greatest value, or a text's greatest length in characters; 0 for no limit
	fallback    int      // the number when it is absent or 0
	choices     []string // all that a text may be
}

type kind int

const (
	phrase   kind = iota // text without the space around it
	verbatim             // text as it is
	number               // a whole number
	phrases              // a list of at most maxPhrases
)

const maxPhrases = 20

// accepts completes "NAME must be".
func (p *param) accepts() string {
	switch {
	case p.kind == number:
		return fmt.Sprintf("a whole number from %d to %d", min(p.fallback, 1), p.most)
	case p.kind == phrases:
		return fmt.Sprintf("a list of at most %d texts of at most %d characters", maxPhrases, p.most)
	case p.choices != nil:
		return "one of " + strings.Join(p.choices, ", ")
	case p.most > 0:
		return fmt.Sprintf("text of at most %d characters", p.most)
	}
	return "text"
}

// A Schema is JSON Schema, with only the keywords that every vendor accepts.
type Schema struct {
	Type        string             `json:"type"`
	Description string             `json:"description,omitempty"`
	Properties  map[string]*Schema `json:"properties,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Items       *Schema            `json:"items,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
}

// Schema describes the tool's arguments.
func (t *Tool) Schema() *Schema {
	object := &Schema{Type: "object", Properties: map[string]*Schema{}}
	for _, p := range t.params {
		object.Properties[p.name] = p.schema()
		if p.required {
			object.Required = append(object.Required, p.name)
		}
	}
	return object
}

// schema puts the limits in words, since the keywords for them are not safe to use.
func (p *param) schema() *Schema {
	s := &Schema{Type: "string", Description: p.about, Enum: p.choices}
	freeFilter := p.isFilter && p.choices == nil // nobody comes near its limit
	if accepts := p.accepts(); accepts != "text" && !freeFilter {
		s.Description += ": " + accepts
	}
	switch p.kind {
	case number:
		s.Type = "integer"
		s.Description += fmt.Sprintf(" (default %d)", p.fallback)
	case phrases:
		s.Type = "array"
		s.Items = &Schema{Type: "string"}
	}
	s.Description += "."
	return s
}
