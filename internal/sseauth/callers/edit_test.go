package callers

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/access"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// The command line can still choose another seed.
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	m.Run()
}

func file(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "callers.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

type change = func(*Caller) error

func add(granted access.Set, kind Kind) change {
	return func(c *Caller) error {
		_, err := c.Add(granted, Credential{Kind: kind, Created: now})
		return err
	}
}

func rotate(when time.Time, overlap time.Duration, expires *time.Time) change {
	return func(c *Caller) error {
		_, err := c.Rotate(when, overlap, expires)
		return err
	}
}

func TestAddGrantsNoMoreThanWasAskedOrHeld(t *testing.T) {
	dice := must(ParseTools("random_roll"))
	for _, c := range []struct {
		name        string
		kind        Kind
		asked, want access.Set
	}{
		{"fresh", Token, 0, access.All},
		{"fresh", Path, 0, access.ReadOnly},
		{"fresh", Path, access.All, access.All},
		{"retired", Token, 0, dice},
		{"RETIRED", Path, 0, dice},
		{"retired", Token, access.ReadOnly, access.ReadOnly},
		{"null", Token, dice, dice},
	} {
		if saved, err := Edit(t.Context(), file(t, fixture()), c.name, add(c.asked, c.kind)); err != nil || saved.Tools != c.want {
			t.Errorf("%+v: %v, %v", c, saved.Tools.Names(), err)
		}
	}
}

func TestRotate(t *testing.T) {
	never, later := time.Time{}, now.Add(2*day)
	for name, c := range map[string]struct {
		rotation change
		want     []time.Time // of each credential that is left; the last is the new one
	}{
		"overlap":             {rotate(now, time.Hour, nil), []time.Time{now.Add(time.Hour), now.Add(time.Hour), never}},
		"never lengthens":     {rotate(now, 7*day, nil), []time.Time{now.Add(day), now.Add(7 * day), never}},
		"drops the expired":   {rotate(later, day, nil), []time.Time{later.Add(day), never}},
		"no overlap, and end": {rotate(now, 0, &later), []time.Time{later}},
	} {
		saved, err := Edit(t.Context(), file(t, fixture()), "aipi", c.rotation)
		var got []time.Time
		for _, credential := range saved.Credentials {
			got = append(got, credential.Expires)
		}
		if err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: %v, %v; want %v", name, got, err, c.want)
		}
	}

	dated := strings.Replace(fixture(), "expires: 2027-03-31", "expires: 2027-03-31\n        created: 2027-03-01", 1)
	saved, err := Edit(t.Context(), file(t, dated), "home", rotate(now, 0, nil))
	if err != nil || saved.Credentials[0].Kind != Path || !saved.Credentials[0].Expires.Equal(now.Add(30*day)) {
		t.Errorf("the kind and the lifetime were not kept: %+v, %v", saved, err)
	}
}

func TestARefusedEditLeavesTheFileAsItWas(t *testing.T) {
	sameAccount := func(c *Caller) error {
		_, err := c.Add(0, Credential{Kind: OAuth, Issuer: "https://login.example", Subject: "007", Created: now})
		return err
	}
	for _, c := range []struct {
		text, name string
		change     change
		want       string
	}{
		{fixture(), "a/b", add(0, Token), "a caller's name has"},
		{fixture(), "twin", sameAccount, "line 25 has the same credential"},
		{fixture(), "chatgpt", rotate(now, 0, nil), "no secret to rotate"},
		{fixture(), "home", rotate(now, 0, nil), "pass --expires"},
		{strings.Replace(fixture(), "token_sha", "path_sha", 1), "aipi", rotate(now, 0, nil), "both a token and a secret path"},
		{strings.Replace(fixture(), "random_roll", "bridge_chat", 1), "retired", add(0, Path), "no read-only tool"},
		{strings.Replace(fixture(), "timeout", "timeuot", 1), "aipi", rotate(now, 0, nil), "line 12"},
		{strings.Replace(fixture(), "é", "\xe9", 1), "fresh", add(0, Token), "not UTF-8"},
		{"version: 1\ncallers: &loop\n  a: *loop\n", "b", add(0, Token), "line 3: an alias here holds itself"},
	} {
		path := file(t, c.text)
		_, err := Edit(t.Context(), path, c.name, c.change)
		testbed.WantError(t, err, c.want)
		if must(Read(path)) != c.text {
			t.Errorf("%s: the file changed", c.want)
		}
	}
}

var aliased = fmt.Sprintf(`version: 1
callers:
  aipi:
    tools: &shared [random_roll]
    credentials:
      - token_sha256: %x
        created: 2027-01-01
        expires: &end 2028-01-01
  home:
    tools: *shared
    credentials:
      - path_sha256: %x
        created: 2027-01-01
        expires: *end
`, Hash("a"), Hash("b"))

// Random commands on files with comments in random places: each does what it
// says to one caller, and every comment is still there.
func TestCommandsKeepCommentsAndOtherCallers(t *testing.T) {
	bare := regexp.MustCompile(`(?m)^ *#.*\n| #.*`).ReplaceAllString(fixture(), "")
	starts := []string{"\n", "version: 1\n", "version: 1\ncallers:\n", "version: 1\ncallers: {}\n", bare, bare, aliased,
		"version: 1\ncallers:\n  aipi: &same {tools: all}\n  home: *same\n",
		"version: 1\ncallers:\n  retired:\n    credentials:\n    tools:\n    - random_roll\n    - bridge_chat\n"}
	narrow := func(c *Caller) error {
		c.Tools = access.Chat
		c.TextOnly = true
		return errors.Join(c.SetLimit("rate_limit", "9"), c.SetLimit("write_limit", "default"))
	}
	outer, path := t, file(t, "")
	rapid.Check(t, func(t *rapid.T) {
		var text string
		var comments []string
		comment := func() string {
			comments = append(comments, fmt.Sprintf("# note %d.", len(comments)))
			return comments[len(comments)-1]
		}
		for line := range strings.Lines(rapid.SampledFrom(starts).Draw(t, "start")) {
			indent := line[:len(line)-len(strings.TrimLeft(line, " "))]
			switch rapid.IntRange(0, 7).Draw(t, "comment") {
			case 1:
				line = strings.TrimSuffix(line, "\n") + " " + comment() + "\n"
			case 2:
				line = indent + comment() + "\n" + line
			case 3:
				line += indent + comment() + "\n\n"
			case 4:
				line = "\n" + comment() + "\n\n" + line
			}
			text += line
		}
		if rapid.Bool().Draw(t, "crlf") {
			text = strings.ReplaceAll(text, "\n", "\r\n")
		}
		testbed.Check(outer, os.WriteFile(path, []byte(text), 0o600))
		for range rapid.IntRange(1, 4).Draw(t, "commands") {
			name := rapid.SampledFrom([]string{"aipi", "home", "retired", "fresh"}).Draw(t, "name")
			want, _ := Load(path)
			i := slices.IndexFunc(want, func(c Caller) bool { return c.Name == name })
			if i < 0 {
				i = len(want)
				want = append(want, Caller{Name: name})
			}
			command := add(access.Set(rapid.IntRange(0, int(access.All)).Draw(t, "tools")), Token)
			if len(want[i].Credentials) > 0 {
				command = rapid.SampledFrom([]change{nil, rotate(now, time.Hour, &time.Time{}), narrow}).Draw(t, "command")
			}
			var err error
			if command == nil {
				want[i].Credentials = nil
				err = Revoke(outer.Context(), path, name)
			} else {
				_, err = Edit(outer.Context(), path, name, func(c *Caller) error {
					defer func() { want[i] = *c }()
					return command(c)
				})
			}
			edited := must(Read(path))
			if got, mistake := Parse(edited); err != nil || mistake != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("%v, %v, from\n%s\nto\n%s", err, mistake, text, edited)
			}
			for _, comment := range comments {
				if strings.Count(edited, comment) != 1 {
					t.Fatalf("%q is not there once, from\n%s\nto\n%s", comment, text, edited)
				}
			}
			text = edited
		}
	})
}

func TestAnEditTouchesOnlyItsOwnLines(t *testing.T) {
	path := file(t, fixture())
	_, err := Edit(t.Context(), path, "fresh", add(0, Token))
	edited := must(Read(path))
	if err != nil || !strings.HasPrefix(edited, fixture()) {
		t.Errorf("%v\n%s", err, edited)
	}
}

func TestEditKeepsLinkOwnerAndMode(t *testing.T) {
	target, link := file(t, fixture()), filepath.Join(t.TempDir(), "link.yaml")
	owner := os.Getuid()
	if owner == 0 {
		owner = 12345 // only root can edit the file of another
	}
	if err := errors.Join(os.Symlink(target, link), os.Chmod(target, 0o640), os.Chown(target, owner, -1)); err != nil {
		t.Fatal(err)
	}
	testbed.Check(t, Revoke(t.Context(), link, "aipi"))
	info := must(os.Stat(target))
	if must(os.Readlink(link)) != target || info.Mode() != 0o640 || int(info.Sys().(*syscall.Stat_t).Uid) != owner {
		t.Errorf("mode %v, owner %d", info.Mode(), info.Sys().(*syscall.Stat_t).Uid)
	}
	if left := must(Load(target))[0].Credentials; left != nil {
		t.Errorf("the link's target still has %+v", left)
	}
}

func TestANewFileBelongsToItsFoldersOwner(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root makes a file in the folder of another")
	}
	const service = 12345
	path := filepath.Join(t.TempDir(), "callers.yaml")
	testbed.Check(t, os.Chown(filepath.Dir(path), service, service))
	must(Edit(t.Context(), path, "fresh", add(0, Token)))
	info := must(os.Stat(path))
	if owner := info.Sys().(*syscall.Stat_t).Uid; owner != service || info.Mode() != 0o600 {
		t.Errorf("mode %v, owner %d", info.Mode(), owner)
	}
}

func TestCredentialsMadeInOneSecondDifferInTheirTime(t *testing.T) {
	path, soon := file(t, ""), now.Add(time.Millisecond)
	must(Edit(t.Context(), path, "fresh", add(0, Token)))
	saved := must(Edit(t.Context(), path, "fresh", rotate(soon, time.Hour, nil))).Credentials
	if !saved[0].Created.Equal(now) || !saved[1].Created.Equal(soon) {
		t.Errorf("%+v", saved)
	}
}
