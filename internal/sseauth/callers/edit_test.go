package callers

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"sync"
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

type change = func(*Document) error

func add(name string, granted access.Set, kind Kind) change {
	return func(d *Document) error {
		_, err := d.Add(name, granted, Credential{Kind: kind, Created: now})
		return err
	}
}

func rotate(name string, r Rotation) change {
	return func(d *Document) error { _, err := d.Rotate(name, r); return err }
}

func set(name string, c Change) change { return func(d *Document) error { return d.Set(name, c) } }

func revoke(name string) change { return func(d *Document) error { return d.Revoke(name) } }

func TestAddStoresOnlyTheHashInAPrivateFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "callers.yaml")
	var secret string
	saved, err := Edit(t.Context(), path, "aipi", func(d *Document) (err error) {
		secret, err = d.Add("aipi", 0, Credential{Kind: Token, Created: now, Expires: now.Add(day)})
		return err
	})
	want := Caller{Name: "aipi", Tools: access.All, Credentials: []Credential{{Kind: Token, ID: Hash(secret), Created: now, Expires: now.Add(day)}}}
	if err != nil || !reflect.DeepEqual(saved, want) || !reflect.DeepEqual(must(Load(path)), []Caller{want}) {
		t.Fatalf("%+v, %v", saved, err)
	}
	if !regexp.MustCompile(`^aipi_key_[0-9a-f]{48}$`).MatchString(secret) || strings.Contains(string(must(Read(path))), secret[9:]) {
		t.Errorf("the secret %s is malformed or in the file", secret)
	}
	if mode := must(os.Stat(path)).Mode(); mode != 0o600 || len(must(os.ReadDir(filepath.Dir(path)))) != 1 {
		t.Errorf("the mode is %v, or something was left beside the file", mode)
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
		if _, saved, err := rewrite([]byte(fixture()), c.name, add(c.name, c.asked, c.kind)); err != nil || saved.Tools != c.want {
			t.Errorf("%+v: %v, %v", c, saved.Tools.Names(), err)
		}
	}
}

func TestCreateMakesAPrivateFileAndKeepsOneThatExists(t *testing.T) {
	fresh, existing := filepath.Join(t.TempDir(), "new", "callers.yaml"), file(t, fixture())
	if err := errors.Join(Create(t.Context(), fresh), Create(t.Context(), existing)); err != nil {
		t.Fatal(err)
	}
	if len(must(Load(fresh))) != 0 || must(os.Stat(fresh)).Mode() != 0o600 || string(must(Read(existing))) != fixture() {
		t.Errorf("%s\n%s", must(Read(fresh)), must(Read(existing)))
	}
}

func TestSetChangesOnlyWhatItIsGiven(t *testing.T) {
	want := must(Parse([]byte(fixture())))[0]
	want.Tools, want.TextOnly, want.Overrides.Rate, want.Overrides.Writes = access.ReadOnly, true, 9, 0
	edited, saved, err := rewrite([]byte(fixture()), "AIPI", set("AIPI",
		Change{Tools: access.ReadOnly, Limits: access.Limits{Rate: 9}, Reset: access.EachLimit[1:2], TextOnly: new(true)}))
	if err != nil || !reflect.DeepEqual(saved, want) || !strings.Contains(string(edited), "rate_limit: 9 # it retries eagerly") {
		t.Fatalf("%+v, %v\n%s", saved, err, edited)
	}
	if got := saved.DescribeOverrides(); got != "rate_limit=9,max_calls=2,max_sessions=3,max_result_bytes=4000,timeout=6s,text_only" {
		t.Error(got)
	}
	_, saved, err = rewrite(edited, "aipi", set("aipi", Change{Reset: access.EachLimit, TextOnly: new(false)}))
	if err != nil || saved.DescribeOverrides() != "default" {
		t.Errorf("%+v, %v", saved, err)
	}
}

func TestOneEditCanFollowAnother(t *testing.T) {
	for _, name := range []string{"aipi", "fresh"} {
		_, saved, err := rewrite([]byte(fixture()), name, func(d *Document) error {
			_ = d.Revoke(name) // there is nothing to revoke of the new one
			return errors.Join(add(name, 0, Path)(d), d.Set(name, Change{TextOnly: new(true)}))
		})
		if err != nil || len(saved.Credentials) != 1 || saved.Credentials[0].Kind != Path || !saved.TextOnly {
			t.Errorf("%+v, %v", saved, err)
		}
	}
}

func TestAMistakeInAnotherEntryDoesNotStopRevoke(t *testing.T) {
	edited, saved, err := rewrite([]byte(strings.Replace(fixture(), "timeout", "timeuot", 1)), "home", revoke("home"))
	if err != nil || saved.Credentials != nil || !strings.Contains(string(edited), "timeuot: 6s") {
		t.Errorf("%+v, %v\n%s", saved, err, edited)
	}
}

func TestRotate(t *testing.T) {
	never, later := time.Time{}, now.Add(2*day)
	for name, c := range map[string]struct {
		rotation Rotation
		want     []time.Time // of each credential that is left; the last is the new one
	}{
		"overlap":             {Rotation{Now: now, Overlap: time.Hour}, []time.Time{now.Add(time.Hour), now.Add(time.Hour), never}},
		"never lengthens":     {Rotation{Now: now, Overlap: 7 * day}, []time.Time{now.Add(day), now.Add(7 * day), never}},
		"drops the expired":   {Rotation{Now: later, Overlap: day}, []time.Time{later.Add(day), never}},
		"no overlap, and end": {Rotation{Now: now, Expires: &later}, []time.Time{later}},
	} {
		_, saved, err := rewrite([]byte(fixture()), "aipi", rotate("aipi", c.rotation))
		var got []time.Time
		for _, credential := range saved.Credentials {
			got = append(got, credential.Expires)
		}
		if err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: %v, %v; want %v", name, got, err, c.want)
		}
	}

	dated := strings.Replace(fixture(), "expires: 2027-03-31", "expires: 2027-03-31\n        created: 2027-03-01", 1)
	_, saved, err := rewrite([]byte(dated), "home", rotate("home", Rotation{Now: now}))
	if err != nil || saved.Credentials[0].Kind != Path || !saved.Credentials[0].Expires.Equal(now.Add(30*day)) {
		t.Errorf("the kind and the lifetime were not kept: %+v, %v", saved, err)
	}
}

func TestARefusedEditLeavesTheFileAsItWas(t *testing.T) {
	sameAccount := func(d *Document) error {
		_, err := d.Add("twin", 0, Credential{Kind: OAuth, Issuer: "https://login.example", Subject: "007", Created: now})
		return err
	}
	for _, c := range []struct {
		text, name string
		change     change
		want       string
	}{
		{fixture(), "AIPI", add("AIPI", 0, Token), "aipi already has a credential"},
		{fixture(), "default", add("default", 0, Token), "single token"},
		{fixture(), "a/b", add("a/b", 0, Token), "cannot name a caller"},
		{fixture(), "twin", sameAccount, "already on line 28"},
		{fixture(), "nobody", revoke("nobody"), `no caller is named "nobody"`},
		{fixture(), "", revoke(newSecret(Token)), `no caller is named "aipi_key_..."`},
		{fixture(), "chatgpt", rotate("chatgpt", Rotation{Now: now}), "no secret to rotate"},
		{fixture(), "home", rotate("home", Rotation{Now: now}), "pass --expires"},
		{strings.Replace(fixture(), "token_sha", "path_sha", 1), "aipi", rotate("aipi", Rotation{Now: now}), "both a token and a secret path"},
		{strings.Replace(fixture(), "random_roll", "bridge_chat", 1), "retired", add("retired", 0, Path), "no read-only tool"},
		{strings.Replace(fixture(), "timeout", "timeuot", 1), "aipi", revoke("aipi"), "line 12"},
		{strings.Replace(fixture(), "timeout", "timeuot", 1), "fresh", add("fresh", 0, Token), "line 12"},
		{strings.Replace(fixture(), "timeout", "timeuot", 1), "home", set("home", Change{Tools: access.All}), "line 12"},
		{fixture(), "nobody", set("nobody", Change{Tools: access.All}), `no caller is named "nobody"`},
		{fixture(), "home", set("home", Change{Limits: access.Limits{ResultBytes: 5}}), "max_result_bytes is 5"},
		{strings.Replace(fixture(), "é", "\xe9", 1), "home", revoke("home"), "line 30: this is not UTF-8"},
		{"version: 1\ncallers:\n  a: &same {tools: all}\n  b: *same\n", "b", add("b", 0, Token), "without harm"},
	} {
		path := file(t, c.text)
		_, err := Edit(t.Context(), path, c.name, c.change)
		testbed.WantError(t, err, path, c.want)
		if string(must(Read(path))) != c.text {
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
		"version: 1\ncallers:\n  retired:\n    credentials:\n    tools:\n    - random_roll\n    - bridge_chat\n"}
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
		for range rapid.IntRange(1, 6).Draw(t, "commands") {
			name := rapid.SampledFrom([]string{"aipi", "home", "retired", "fresh"}).Draw(t, "name")
			before := &Document{}
			before.callers, _ = Parse([]byte(text))
			old, _ := before.Caller(name)
			command, wantActive := add(name, access.Set(rapid.IntRange(0, int(access.All)).Draw(t, "tools")), Token), 1
			if len(old.Credentials) > 0 && rapid.Bool().Draw(t, "set") {
				old.Overrides.Rate = rapid.IntRange(1, 9).Draw(t, "rate")
				old.Overrides.Writes = 0
				command, wantActive = set(name, Change{Tools: access.Chat, Limits: old.Overrides, Reset: access.EachLimit[1:2], TextOnly: new(true)}), 0
				for _, credential := range old.Credentials {
					if !credential.Expired(now.Add(time.Hour)) {
						wantActive++
					}
				}
			} else if len(old.Credentials) > 0 {
				command, wantActive = revoke(name), 0
				if rapid.Bool().Draw(t, "rotate") {
					overlap := time.Duration(rapid.IntRange(0, 1).Draw(t, "overlap")) * time.Hour
					command, wantActive = rotate(name, Rotation{Now: now, Overlap: overlap, Expires: &time.Time{}}), 1
				}
			}
			edited, saved, err := rewrite([]byte(text), name, command)
			if err != nil {
				t.Fatalf("%v, in\n%s", err, text)
			}
			for _, credential := range saved.Credentials {
				if !credential.Expired(now.Add(time.Hour)) {
					wantActive--
				}
			}
			after := &Document{callers: must(Parse(edited))}
			if wantActive != 0 || saved.Overrides != old.Overrides || !reflect.DeepEqual(before.allBut(name), after.allBut(name)) {
				t.Fatalf("wrong callers, from\n%s\nto\n%s", text, edited)
			}
			for _, comment := range comments {
				if strings.Count(string(edited), comment) != 1 {
					t.Fatalf("%q is not there once, from\n%s\nto\n%s", comment, text, edited)
				}
			}
			text = string(edited)
		}
	})
}

func TestAnEditTouchesOnlyItsOwnLines(t *testing.T) {
	edited, _, err := rewrite([]byte(fixture()), "fresh", add("fresh", 0, Token))
	if err != nil || !strings.HasPrefix(string(edited), fixture()) {
		t.Errorf("%v\n%s", err, edited)
	}
}

func TestEditsAtOnceAllLandAndReadersSeeWholeFiles(t *testing.T) {
	const editors = 12
	path := file(t, fixture())
	var writers, reader sync.WaitGroup
	reading, stop := context.WithCancel(t.Context())
	reader.Go(func() {
		for most := 4; reading.Err() == nil; time.Sleep(time.Millisecond) {
			list, err := Load(path)
			if err != nil || len(list) < most {
				t.Errorf("read %d callers after %d: %v", len(list), most, err)
				return
			}
			most = len(list)
		}
	})
	for i := range editors {
		writers.Go(func() {
			name := fmt.Sprint("vendor", i)
			if _, err := Edit(t.Context(), path, name, add(name, 0, Token)); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	stop()
	reader.Wait()
	if got := len(must(Load(path))); got != 4+editors {
		t.Errorf("%d callers, want %d", got, 4+editors)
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
	must(Edit(t.Context(), link, "aipi", revoke("aipi")))
	info := must(os.Stat(target))
	if must(os.Readlink(link)) != target || info.Mode() != 0o640 || int(info.Sys().(*syscall.Stat_t).Uid) != owner {
		t.Errorf("mode %v, owner %d", info.Mode(), info.Sys().(*syscall.Stat_t).Uid)
	}
	if left := must(Load(target))[0].Credentials; left != nil {
		t.Errorf("the link's target still has %+v", left)
	}
}
