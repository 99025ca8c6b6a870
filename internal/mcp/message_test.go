package mcp

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"aipibridge/internal/outcome"
)

func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true"), flag.Set("rapid.checks", "500")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// A speller writes JSON in any of the ways that the standard allows.
type speller struct{ t *rapid.T }

type member struct{ name, value string }

func (s speller) blank() string {
	return rapid.SampledFrom([]string{"", "", " ", "\r\n\t"}).Draw(s.t, "blank")
}

func (s speller) text(text string) string {
	escapeFrom := rapid.IntRange(0, len(text)).Draw(s.t, "escaped from")
	spelled := `"`
	for i, r := range text {
		if i < escapeFrom && r >= ' ' && r != '"' && r != '\\' {
			spelled += string(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			spelled += fmt.Sprintf(`\u%04x`, unit)
		}
	}
	return spelled + `"`
}

// object adds members that a looser reader would take for the real ones, and shuffles them all.
func (s speller) object(members ...member) string {
	var spelled []string
	for _, m := range members {
		spelled = append(spelled, s.blank()+s.text(m.name)+s.blank()+":"+s.blank()+m.value+s.blank())
		if decoy := strings.ToUpper(m.name); rapid.Bool().Draw(s.t, "decoy") {
			spelled = append(spelled, s.text(decoy)+`:"decoy"`)
		}
	}
	return "{" + strings.Join(rapid.Permutation(spelled).Draw(s.t, "order"), ",") + "}"
}

func (s speller) id() string {
	if rapid.Bool().Draw(s.t, "numeric") {
		return rapid.StringMatching(`-?(0|[1-9]\d{0,20})(\.\d)?([eE][+-]?\d)?`).Draw(s.t, "id")
	}
	return s.text(rapid.StringN(0, 20, -1).Draw(s.t, "id"))
}

func TestEverySpellingOfARequestReadsTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := speller{t}
		id, method, name := s.id(), rapid.StringN(1, 12, -1).Draw(t, "method"), rapid.String().Draw(t, "name")
		arguments := s.object(member{"name", `"inner"`}, member{"id", `[{"method":null}]`})
		text := s.blank() + s.object(member{"jsonrpc", s.text("2.0")}, member{"id", id}, member{"method", s.text(method)},
			member{"params", s.object(member{"name", s.text(name)}, member{"arguments", arguments})}) + s.blank()

		var m request
		if refused := m.decode([]byte(text)); refused != nil {
			t.Fatalf("%s: %+v", text, refused)
		}
		if string(m.id) != id || m.method != method || stringOf(m.params.Name) != name || string(m.params.Arguments) != arguments {
			t.Fatalf("%s reads as %+v", text, m)
		}
	})
}

func TestARepeatedNameIsRefusedAtAnyLevel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := speller{t}
		repeatAt, level := rapid.IntRange(1, 4).Draw(t, "level"), 0
		object := func(members ...member) string {
			level++
			if level == repeatAt {
				members = append(slices.Clone(members), rapid.SampledFrom(members).Draw(t, "repeated"))
			}
			return s.object(members...)
		}
		params := object(member{"name", `"random_roll"`}, member{"arguments", object(member{"notation", `"d6"`})}, member{"unread", object(member{"a", "1"})})
		text := object(member{"jsonrpc", `"2.0"`}, member{"id", s.id()}, member{"method", `"tools/call"`}, member{"params", params})

		var m request
		if refused := m.decode([]byte(text)); refused == nil || refused.Reason != outcome.NotJSON || m.id != nil || m.method != "" {
			t.Fatalf("%s reads as %+v, with %+v", text, m, refused)
		}
	})
}

func TestNestingCountsLevelsAndNotBrackets(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, depth := `"[[[[{{{{"`, rapid.IntRange(maxNesting-8, maxNesting+8).Draw(t, "depth")
		for range depth {
			text = fmt.Sprintf(rapid.SampledFrom([]string{`[%s]`, `["]}",%s]`, `{"{":%s}`}).Draw(t, "level"), text)
		}
		if nestsTooDeep([]byte(text)) != (depth > maxNesting) {
			t.Fatalf("at depth %d: %s", depth, text)
		}
	})
}
