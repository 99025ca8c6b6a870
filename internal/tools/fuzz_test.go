package tools

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"aipibridge/internal/botarmy"
)

const seedID = "7f3c2a10-5b1e-4c6d-9a42-0c1d2e3f4a5b"

func FuzzArguments(f *testing.F) {
	for _, seed := range []string{
		`{"title":" T ","description":"D\n## Verification","priority":"High","labels":"[\"a\",7,null]","due_date":1}`,
		`{"query":2027,"status":"Next Action","limit":"1e1","offset":2.0,"context":null}`,
		`{"task_id":"` + seedID + `","notation":"2D6","labels":["a"," a"]}`,
		`{"title":"<b>Test</b>&nbsp;command: x"}`,
		`["title","T"]`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, object []byte) {
		for _, tool := range catalogue {
			var first, second arguments
			if first.read(tool.params, object) != nil {
				continue
			}
			// What was accepted is within its limits, and reads back as itself.
			canonical := map[string][]string{}
			for _, p := range tool.params {
				canonical[p.name] = first.list(p)
				if p.required && !first.filtered && first.text(p) == "" || p.kind == number && (first.number(p) < 0 || first.number(p) > p.most) {
					t.Fatalf("%s is %q", p.name, first.list(p))
				}
				for _, text := range first.list(p) {
					if !utf8.ValidString(text) || strings.Contains(text, "\x00") || p.most > 0 && len([]rune(text)) > p.most ||
						strings.TrimSpace(text) == "" || plainLabel.MatchString(text) && !botarmy.HoldsTestCommand(text) {
						t.Fatalf("%s is %q", p.name, text)
					}
				}
			}
			if failed := second.read(tool.params, encode(canonical)); failed != nil || !slices.EqualFunc(first.values, second.values, slices.Equal) {
				t.Fatalf("%v reads back as %v, %v", first.values, second.values, failed)
			}
		}
	})
}

var (
	plainLabel = regexp.MustCompile(`(?i)test\s*command\s*:`)
	plainDice  = regexp.MustCompile(`^(\d*d)?\d+([+-](\d*d)?\d+)*$`)
	diceTerm   = regexp.MustCompile(`(\d*)d(\d+)`)
	digits     = regexp.MustCompile(`\d+`)
)

func FuzzDice(f *testing.F) {
	for _, seed := range []string{"d20", "2D6 + 1d4 − 2", "100d1000", "50d6+51d6", "2d6 1", "1+d2", "d6+1000001"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		notation := parseDice(typed)
		if notation == "" {
			return
		}
		dice := 0
		for _, term := range diceTerm.FindAllStringSubmatch(notation, -1) {
			count, _ := strconv.Atoi(term[1])
			dice += max(count, 1)
			if sides, _ := strconv.Atoi(term[2]); sides < 1 || sides > 1000 {
				t.Fatalf("%q has %d sides", notation, sides)
			}
		}
		if dice < 1 || dice > 100 || len(notation) > 64 || !plainDice.MatchString(notation) || parseDice(notation) != notation ||
			!slices.Equal(digits.FindAllString(strings.ReplaceAll(typed, "%", "100"), -1), digits.FindAllString(notation, -1)) {
			t.Fatalf("%q is read as %q", typed, notation)
		}
	})
}
