package tools_test

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/e2e/testbed"
)

var declaredArguments = map[string]struct{ required, optional string }{
	chat:     {"query", ""},
	list:     {"", "context due_by due_on label limit offset priority"},
	create:   {"title", "context description due_date labels priority"},
	complete: {"", "task_id title"},
	search:   {"query", "context due_by due_on label limit offset priority status"},
	docs:     {"query", "limit"},
	roll:     {"notation", ""},
}

func TestTheCatalogueHasSevenToolsInSchemasThatEveryVendorAccepts(t *testing.T) {
	t.Parallel()
	bridge := testbed.LaunchBridge(t, nil)
	catalogue := decode[struct {
		Tools []struct {
			Name        string         `json:"name"`
			Title       string         `json:"title"`
			Description string         `json:"description"`
			Schema      jsontext.Value `json:"inputSchema"`
			Hints       struct {
				ReadOnly bool `json:"readOnlyHint"`
			} `json:"annotations"`
		} `json:"tools"`
	}](t, bridge.Client(testbed.Token).RPC("tools/list", `{}`).Result).Tools
	if len(catalogue) != len(declaredArguments) {
		t.Fatalf("there are %d tools", len(catalogue))
	}
	for _, tool := range catalogue {
		if tool.Title == "" || tool.Description == "" || len(tool.Description) > 1024 {
			t.Errorf("%s has a bad title or description", tool.Name)
		}
		if tool.Hints.ReadOnly != slices.Contains([]string{list, search, docs, roll}, tool.Name) {
			t.Errorf("%s has the hints %+v", tool.Name, tool.Hints)
		}
		lintSchema(t, tool.Schema, "object")

		schema := decode[struct {
			Properties map[string]jsontext.Value `json:"properties"`
			Required   []string                  `json:"required"`
		}](t, tool.Schema)
		want := declaredArguments[tool.Name]
		delete(schema.Properties, want.required)
		optional := slices.Sorted(maps.Keys(schema.Properties))
		if strings.Join(schema.Required, " ") != want.required || strings.Join(optional, " ") != want.optional {
			t.Errorf("%s requires %v and takes %v", tool.Name, schema.Required, optional)
		}
	}
}

var plainName = regexp.MustCompile(`^[a-z][a-z_]{0,63}$`)

var keywordsOf = map[string][]string{
	"object":  {"type", "properties", "required"},
	"array":   {"type", "description", "items"},
	"string":  {"type", "description", "enum"},
	"integer": {"type", "description"},
}

func lintSchema(t *testing.T, encoded []byte, allowedTypes ...string) (description string) {
	// Decoding fails on a list of types, and on an enum of anything but strings.
	schema := decode[struct {
		Type        string                    `json:"type"`
		Description string                    `json:"description"`
		Properties  map[string]jsontext.Value `json:"properties"`
		Required    []string                  `json:"required"`
		Items       jsontext.Value            `json:"items"`
		Enum        []string                  `json:"enum"`
	}](t, encoded)
	for keyword, value := range decode[map[string]jsontext.Value](t, encoded) {
		if !slices.Contains(keywordsOf[schema.Type], keyword) || slices.Contains([]string{"null", "[]", "{}"}, string(value)) {
			t.Errorf("%s in %s", keyword, encoded)
		}
	}
	if !slices.Contains(allowedTypes, schema.Type) || schema.Type == "object" && schema.Properties == nil {
		t.Errorf("a wrong type, or no properties: %s", encoded)
	}
	if schema.Type == "array" {
		lintSchema(t, schema.Items, "string")
	}
	for name, property := range schema.Properties {
		if lintSchema(t, property, "string", "integer", "array") == "" || !plainName.MatchString(name) {
			t.Errorf("%s has a bad name or no description", name)
		}
	}
	for _, name := range schema.Required {
		if schema.Properties[name] == nil {
			t.Errorf("%s is required and not declared", name)
		}
	}
	for _, choice := range schema.Enum {
		if !strings.Contains(schema.Description, choice) {
			t.Errorf("%q does not repeat %s, for vendors that drop enums", schema.Description, choice)
		}
	}
	return schema.Description
}
