package callers

import (
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/access"
)

// byHand has every restriction where the end of the file can take it away.
var byHand = fmt.Sprintf(`version: 1
callers:
  first:
    tools: all
    credentials:
      - token_sha256: %x
        created: 2026-01-01
        expires: 2026-06-01T02:00:00+05:00
    timeout: 10ms
  account:
    tools:
      - random_roll
      - gtd_task_list
    credentials:
      - oauth_issuer: https://login.example
        oauth_subject: 1234
  last:
    tools: read-only
    credentials:
      - token_sha256: %x
      - path_sha256: %x
        expires: 2026-06-01
    rate_limit: 15
    text_only: true
    max_calls: 100
    write_limit: 1
`, Hash("first"), Hash("token"), Hash("path"))

func tracking(text string) (*Tracker, []Caller) {
	tracker := NewTracker(defaults)
	return tracker, must(tracker.Update([]byte(text), nil))
}

// excess describes something that got allows and allowed does not, or returns "".
func excess(got, allowed []Caller) string {
	for _, c := range got {
		for _, credential := range c.Credentials {
			whole := allowed[max(0, slices.IndexFunc(allowed, func(a Caller) bool { return a.Name == c.Name }))]
			i := slices.IndexFunc(whole.Credentials, func(w Credential) bool { return w.ID == credential.ID })
			if i < 0 || whole.Name != c.Name || c.Tools&^whole.Tools != 0 || whole.TextOnly && !c.TextOnly {
				return fmt.Sprintf("%+v", c)
			}
			if end := whole.Credentials[i].Expires; !end.IsZero() && !credential.Expired(end) {
				return "the expiry of " + c.Name
			}
			for _, limit := range access.EachLimit {
				if limit.Get(c.Overrides.Or(defaults)) > limit.Get(whole.Overrides.Or(defaults)) {
					return limit.Key + " of " + c.Name
				}
			}
		}
	}
	return ""
}

func TestNoFirstPartOfAFileGivesMoreThanTheWhole(t *testing.T) {
	for _, text := range []string{byHand, fixture(), aliased, strings.ReplaceAll(byHand, "\n", "\r\n")} {
		slowly, whole := tracking(text)
		for end := range len(text) {
			atOnce, _ := tracking(text)
			for _, tracker := range []*Tracker{atOnce, slowly} {
				if got, _ := tracker.Update([]byte(text[:end]), nil); excess(got, whole) != "" {
					t.Fatalf("too much, in %s, from:\n%s", excess(got, whole), text[:end])
				}
			}
		}
		if got, err := slowly.Update([]byte(text), nil); err != nil || !reflect.DeepEqual(got, whole) {
			t.Errorf("once it is whole again: %+v, %v", got, err)
		}
	}
}

// A bridge that starts on such a file has nothing to compare it with.
func TestWhatCommandsWriteIsSafeToCutEvenWithNoHistory(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var text []byte
		for _, name := range []string{"one", "two"} {
			c := Credential{Kind: rapid.SampledFrom([]Kind{Token, Path, OAuth}).Draw(t, "kind"), Created: now, Expires: now.Add(day)}
			c.Issuer, c.Subject = "https://login.example", name
			commands := []change{
				set(name, Change{Limits: access.Limits{Rate: 15}, TextOnly: new(true)}),
				set(name, Change{Tools: access.RandomRoll, Limits: access.Limits{Writes: 1}}),
			}
			if c.Kind != OAuth {
				commands = append(commands, rotate(name, Rotation{Now: now, Overlap: day / 2}))
			}
			first := func(d *Document) error { _, err := d.Add(name, 0, c); return err }
			for _, command := range append([]change{first}, rapid.SliceOfN(rapid.SampledFrom(commands), 0, 3).Draw(t, "commands")...) {
				var err error
				if text, _, err = rewrite(text, name, command); err != nil {
					t.Fatal(err)
				}
			}
		}
		whole := must(Parse(text))
		for _, end := range rapid.SliceOfN(rapid.IntRange(0, len(text)), 20, 20).Draw(t, "ends") {
			for _, part := range []string{string(text[:end]), string(text[:strings.LastIndex(string(text[:end]), "\n")+1])} {
				if got, _ := Parse([]byte(part)); excess(got, whole) != "" {
					t.Fatalf("too much, in %s, from:\n%s", excess(got, whole), part)
				}
			}
		}
	})
}

func edit(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(byHand) }

func upTo(line string) string {
	before, _, _ := strings.Cut(byHand, line)
	return before
}

func TestEditsByHandApplyAsWritten(t *testing.T) {
	for name, text := range map[string]string{
		"an expiry goes from an earlier entry": edit("        expires: 2026-06-01T02:00:00+05:00\n", ""),
		"a limit goes from an earlier entry":   edit("    timeout: 10ms\n", ""),
		"an expiry goes, and a line follows":   edit("        expires: 2026-06-01\n", ""),
		"a limit goes, and a line follows":     edit("    rate_limit: 15\n", ""),
		"the last limit is raised":             edit("write_limit: 1\n", "write_limit: 10"),
		"the last limit is lifted in words":    edit("write_limit: 1", "write_limit: default"),
		"the last entry goes":                  upTo("  last:"),
		"no final line break":                  strings.TrimSpace(byHand),
		"more tools":                           edit("read-only", "all"),
	} {
		tracker, _ := tracking(byHand)
		if got, err := tracker.Update([]byte(text), nil); err != nil || !reflect.DeepEqual(got, must(Parse([]byte(text)))) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestALostLastLineStaysInForceUntilItIsLiftedInWords(t *testing.T) {
	whole := upTo("    rate_limit")
	cut := strings.TrimSuffix(whole, "        expires: 2026-06-01\n")
	tracker, _ := tracking(whole)
	for _, text := range []string{cut, strings.Replace(cut, "read-only", "all", 1), cut + "  another: {tools: all}\n"} {
		got, err := tracker.Update([]byte(text), nil)
		testbed.WantError(t, err, "the entry of last", "`expires: never`")
		if !got[2].Credentials[1].Expired(now) || got[2].Tools != must(Parse([]byte(text)))[2].Tools {
			t.Errorf("%+v, from:\n%s", got[2], text)
		}
	}
	if got, err := tracker.Update([]byte(cut+"        expires: never\n"), nil); err != nil || got[2].Credentials[1].Expired(now) {
		t.Errorf("%+v, %v", got[2], err)
	}
}

func TestALastLimitAboveTheDefaultGoesAtOnce(t *testing.T) {
	whole := strings.TrimSuffix(byHand, "    write_limit: 1\n")
	tracker, _ := tracking(whole)
	if got, err := tracker.Update([]byte(strings.TrimSuffix(whole, "    max_calls: 100\n")), nil); err != nil || got[2].Overrides.Calls != 0 {
		t.Errorf("%+v, %v", got[2], err)
	}
}

func TestAFileInDoubtOnlyTakesAway(t *testing.T) {
	tokenLine := fmt.Sprintf("      - token_sha256: %x\n", Hash("token"))
	pathLine := fmt.Sprintf("      - path_sha256: %x\n", Hash("path"))
	const typo, unclosed = "  other: {tols: all}\n", "  other: [\n"
	writable := errors.New("other users can change it")
	for name, c := range map[string]struct {
		text    string
		readErr error
		like    string // the valid file that allows the same
	}{
		"a typo":                     {text: byHand + typo, like: byHand},
		"some other text":            {text: "<html>", like: byHand},
		"a typo, and more is given":  {text: edit("read-only", "all", "rate_limit: 15", "rate_limit: 99", "2026-06-01\n", "never\n") + typo, like: byHand},
		"a typo, and less is given":  {text: edit("read-only", "random_roll", "rate_limit: 15", "rate_limit: 2", "06-01\n", "02-01\n") + typo, like: edit("read-only", "random_roll", "rate_limit: 15", "rate_limit: 2", "06-01\n", "02-01\n")},
		"bad YAML, and a hash goes":  {text: edit(tokenLine, "") + unclosed, like: edit(tokenLine, "")},
		"bad YAML, and a comment":    {text: edit(tokenLine, "#"+tokenLine) + unclosed, like: edit(tokenLine, "")},
		"only the hash's line goes":  {text: edit(pathLine, "      -\n"), like: edit(pathLine+"        expires: 2026-06-01\n", "")},
		"writable, and more":         {text: edit("read-only", "all"), readErr: writable, like: byHand},
		"writable, with nobody left": {text: "version: 1\n", readErr: writable, like: "version: 1\n"},
		"emptied":                    {like: byHand},
		"deleted":                    {readErr: fs.ErrNotExist, like: byHand},
		"unreadable":                 {readErr: fs.ErrPermission, like: "version: 1\n"},
	} {
		tracker, _ := tracking(byHand)
		got, err := tracker.Update([]byte(c.text), c.readErr)
		want := append(must(Parse([]byte(c.like))), Caller{})
		if more, less := excess(got, want), excess(want, append(got, Caller{})); err == nil || more+less != "" {
			t.Errorf("%s: %v; too much: %s; too little: %s", name, err, more, less)
		}
	}
}
