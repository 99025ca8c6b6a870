package tools_test

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/access"
	"aipibridge/internal/tools"
)

func TestTheCatalogue(t *testing.T) {
	want := map[string]struct{ required, optional string }{
		chat:     {"query", ""},
		list:     {"", "context due_by due_on label limit offset priority"},
		create:   {"title", "context description due_date labels priority"},
		complete: {"", "task_id title"},
		search:   {"query", "context due_by due_on label limit offset priority status"},
		docs:     {"query", "limit"},
		roll:     {"notation", ""},
	}
	if got := access.All.Names(); len(got) != len(want) {
		t.Fatalf("the tools are %v", got)
	}
	readOnly := []string{list, search, docs, roll}
	if got := access.ReadOnly.Names(); !slices.Equal(got, readOnly) {
		t.Errorf("the read-only tools are %v", got)
	}
	for name, arguments := range want {
		tool := tools.Find(name)
		schema := tool.Schema()
		delete(schema.Properties, arguments.required)
		optional := slices.Sorted(maps.Keys(schema.Properties))
		if strings.Join(schema.Required, " ") != arguments.required || strings.Join(optional, " ") != arguments.optional {
			t.Errorf("%s requires %v and takes %v", name, schema.Required, optional)
		}
		if tool.Hints.ReadOnly != slices.Contains(readOnly, name) {
			t.Errorf("%s has the hints %+v", name, tool.Hints)
		}
	}
}

var plainName = regexp.MustCompile(`^[a-z][a-z_]{0,63}$`)

func TestSchemasHoldOnlyWhatEveryVendorAccepts(t *testing.T) {
	for _, tool := range tools.Catalogue() {
		t.Run(tool.Name, func(t *testing.T) {
			if !plainName.MatchString(tool.Name) || tool.Title == "" || tool.Description == "" || len(tool.Description) > 1024 {
				t.Errorf("bad name, title or description: %+v", tool)
			}
			lint(t, []byte(encode(tool.Schema())), "object")
		})
	}
}

var keywordsOf = map[string][]string{
	"object":  {"type", "properties", "required"},
	"array":   {"type", "description", "items"},
	"string":  {"type", "description", "enum"},
	"integer": {"type", "description"},
}

func lint(t *testing.T, encoded []byte, allowedTypes ...string) (description string) {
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
		lint(t, schema.Items, "string")
	}
	for name, property := range schema.Properties {
		if lint(t, property, "string", "integer", "array") == "" || !plainName.MatchString(name) {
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
