package callers

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/access"
)

var now = time.Date(2027, 1, 2, 9, 0, 0, 0, time.UTC)

const day = 24 * time.Hour

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fixture() string { return string(must(os.ReadFile("testdata/version1.yaml"))) }

func TestVersion1StillOpens(t *testing.T) {
	want := []Caller{
		{"aipi", access.All, access.Limits{Rate: 5, Writes: 10, Calls: 2, Sessions: 3, ResultBytes: 4000, Timeout: 6 * time.Second}, false, []Credential{
			{Kind: Token, ID: Hash("old"), Created: now.Add(-93 * day), Expires: now.Add(day)},
			{Kind: Token, ID: Hash("new"), Created: now},
		}},
		{"home", access.ReadOnly, access.Limits{}, false, []Credential{{Kind: Path, ID: Hash("path"), Expires: time.Date(2027, 3, 31, 0, 0, 0, 0, time.UTC)}}},
		{"chatgpt", must(ParseTools("gtd_task_list", "gtd_task_create")), access.Limits{}, false, []Credential{
			{Kind: OAuth, ID: AccountID("https://login.example", "007"), Issuer: "https://login.example", Subject: "007"},
		}},
		{"retired", must(ParseTools("random_roll")), access.Limits{}, false, nil},
	}
	if got, err := Parse(fixture()); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestOrdinaryWaysOfSavingReadTheSame(t *testing.T) {
	clean := fixture()
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, text := range map[string]string{
		"CRLF":            swap("\n", "\r\n"),
		"BOM":             "\uFEFF" + clean,
		"UTF-16":          must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(swap("\n", "\r\n"))),
		"Latin-1 comment": swap("é", "\xe9"),
		"no last newline": strings.TrimSpace(clean),
		"trailing blanks": swap("\n", "  \n"),
		"blank lines":     swap("\n", "\n\n"),
		"four spaces":     swap("      - ", "          - ", "        ", "            ", "    ", "        ", "  ", "    "),
		"document marks":  "---\n" + clean + "...\n",
		"quotes":          swap("version: 1", `version: "1"`, "2027-03-31", "'2027-03-31'", "rate_limit: 5", `rate_limit: "5"`),
		"bare subject":    swap(`"007"`, "007"),
		"capitals":        swap("tools: all", "Tools: ALL", "6s", "6 S"),
		"tools in a line": swap("[gtd_task_list, gtd_task_create]", "gtd_task_create, gtd_task_list"),
		"time zone":       swap("2027-01-03T09:00:00Z", "2027-01-03T10:00:00+01:00"),
		"zone, no colon":  swap("2027-01-03T09:00:00Z", "2027-01-03T10:00:00+0100"),
		"space and Z":     swap("2027-01-03T09:00:00Z", "2027-01-03 09:00:00Z"),
		"space and zone":  swap("2027-01-03T09:00:00Z", "2027-01-03 10:00:00+01:00"),
		"CR":              swap("\n", "\r"),
		"Markdown fence":  "```yaml\n" + clean + "```\n",
		"no-break spaces": swap(" ", "\u00a0"),
		"narrow space":    swap("tools: all", "tools:\u202fall\u200b"),
		"spelt-out":       swap("  home:\n", "  home:\n    timeout: default\n    text_only: No\n", `"007"`, "\"007\"\n        expires: never"),
		"curly quotes":    swap(`"007"`, "“007”"),
		"month's name":    swap("2027-03-31", "31 Mar 2027"),
		"year and slash":  swap("2027-03-31", "2027/03/31"),
		"time with space": swap("2027-01-03T09:00:00Z", "2027-01-03 09:00:00"),
	} {
		if got, err := Load(file(t, text)); err != nil || !reflect.DeepEqual(got, must(Parse(clean))) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestATypoNamesItsLine(t *testing.T) {
	hash := regexp.MustCompile(`[0-9a-f]{64}`).FindAllString(fixture(), -1)
	secret := "aipi_key_00112233445566778899aabbccddeeff0011223344556677"
	for _, c := range []struct{ old, typo, want string }{
		{"version: 1", "version: 2\nfuture: true", "line 2: the file must start with `version: 1`"},
		{"version: 1\n", "", "line 2: the file must start with `version: 1`"},
		{"callers:", "caller:", `line 3: unknown key "caller"`},
		{"  aipi:", "  my phone:", "line 5: a caller's name has"},
		{"  home:", "  AIPI:", "line 20: the entry on line 5 has the same name"},
		{"    tools: all\n", "", "line 5: the entry has no tools"},
		{"    tools: all", "\ttools: all", "line 6: "},
		{"    credentials: []", "   credentials: []", "line 33: this is not YAML"},
		{"        expires: 2027-03-31", "       expires: 2027-03-31", "line 24: this is not YAML"},
		{"tools: all", "tools: *" + secret, "line 6: this is not YAML"},
		{"tools: all", "tools: gtd_task_update", `line 6: no tool is named "gtd_task_update"`},
		{"rate_limit: 5", "rate_limit: 0", "line 7: "},
		{"write_limit: 10", "rate_limit: 10", "line 8: rate_limit is already on line 7"},
		{"4000", "4,000", `line 11: "4,000" is not a whole number`},
		{"4000", "400000", "line 11: max_result_bytes is 400000"},
		{"6s", "6", `line 12: "6" is not a length of time`},
		{"timeout: 6s", "text_only:", "line 12: \"\" is neither true nor false"},
		{"timeout: 6s", "text_only: maybe", "line 12: \"maybe\" is neither true nor false"},
		{"6s", "0s", "line 12: "},
		{"expires: 2027-03-31", "expire: 2027-03-31", `line 24: unknown key "expire"`},
		{"expires: 2027-03-31", "expires:", "line 24: "},
		{"2027-03-31", "03/04/2027", `line 24: "03/04/2027" is not a time`},
		{"2027-03-31", "0001-01-01", "line 24: "},
		{"        expires: 2027-03-31", "    expires: 2027-03-31", `line 24: unknown key "expires"`},
		{"        expires: 2027-03-31", "      - expires: 2027-03-31", "line 24: a credential has one of"},
		{"- path_sha256", "  path_sha256", "line 22: credentials must be a list"},
		{hash[2], hash[2][1:], "line 23: this must be the secret's SHA-256"},
		{hash[2], hash[0], "line 23: the entry on line 5 has the same credential"},
		{hash[2], secret, "line 23: this must be the secret's SHA-256"},
		{"path_sha256", secret, "line 23: unknown key"},
		{"tools: all", "tools: " + secret, "line 6: no tool"},
		{"- oauth_issuer: https://login.example\n       ", "-", "line 28: a credential has one of"},
		{"credentials: []\n", "credentials: []\n---\nversion: 1\n", "line 34: a second YAML document"},
	} {
		_, err := Parse(strings.Replace(fixture(), c.old, c.typo, 1))
		testbed.WantError(t, err, c.want)
		if err != nil && strings.Contains(err.Error(), secret[9:17]) {
			t.Errorf("the error quotes a secret: %v", err)
		}
	}
}

func TestLoadRefusesWhatItCannotTrust(t *testing.T) {
	path := filepath.Join(t.TempDir(), "callers.yaml")
	load := func(path string) error { _, err := Load(path); return err }
	testbed.WantError(t, load(path), "bridge token new")
	testbed.WantError(t, load(filepath.Dir(path)), "not a regular file")
	testbed.WantError(t, load(file(t, "")), "empty")
	testbed.WantError(t, load(file(t, fixture()+strings.Repeat("#", access.MaxFileBytes))), "at most 4 MiB")
	path = file(t, fixture())
	if err := os.Chmod(path, 0o664); err != nil {
		t.Fatal(err)
	}
	testbed.WantError(t, load(path), "chmod go-w")
}

func TestParseExpiry(t *testing.T) {
	for typed, want := range map[string]time.Time{
		"90d": now.Add(90 * day), "90 D": now.Add(90 * day), "1h30m": now.Add(90 * time.Minute),
		"2027-01-03": now.Add(15 * time.Hour), "2027-01-02T11:00:00+01:00": now.Add(time.Hour), "Never": {},
	} {
		if got, err := ParseExpiry(typed, now); err != nil || !got.Equal(want) {
			t.Errorf("%q: %v, %v; want %v", typed, got, err, want)
		}
	}
	for _, typed := range []string{"", "0", "90", "-1h", "1y", "999999999d", "2026-12-31", "01/02/2028", "null"} {
		if got, err := ParseExpiry(typed, now); err == nil {
			t.Errorf("%q was read as %v", typed, got)
		}
	}
}

// Whatever the text, those who are served keep the format's rules, and a revocation
// touches nobody else. The seeds are short because the fuzzer shrinks each new input.
func FuzzFile(f *testing.F) {
	f.Add("version: 1\ncallers:\n a:\n  tools: all\n  credentials:\n  - oauth_issuer: i\n    oauth_subject: st\n    expires: 2027-1-1\n  timeout: 1s\n")
	f.Add("version: 1\ncallers:\n a: {tools: &t [all], text_only: yes} #c\n b: {tools: *t, max_calls: 2}")
	f.Add("{version: 1, callers: {a: {tools: all}}}")
	f.Add("version: 1\ncallers: &loop\n  a: *loop\n")
	f.Fuzz(func(t *testing.T, text string) {
		path := file(t, text)
		list, _ := Load(path)
		seen := map[ID]bool{}
		for _, c := range list {
			if !namePattern.MatchString(c.Name) || c.Tools == 0 {
				t.Fatalf("accepted %+v", c)
			}
			for _, credential := range c.Credentials {
				if seen[credential.ID] || credential.Kind == "" {
					t.Fatalf("accepted %+v", credential)
				}
				seen[credential.ID] = true
			}
		}
		if len(list) == 0 {
			return
		}
		err := Revoke(t.Context(), path, list[0].Name)
		list[0].Credentials = nil
		if after, _ := Load(path); err == nil && !reflect.DeepEqual(after, list) {
			t.Fatalf("revoking gave %+v, want %+v", after, list)
		}
	})
}
