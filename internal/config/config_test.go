package config

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

// parse reads settings from these variables alone.
func parse(t *testing.T, variables ...string) (*Settings, error) {
	t.Helper()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, Prefix) || strings.HasPrefix(name, "NATS_") {
			t.Setenv(name, "")
		}
	}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		if !strings.HasPrefix(name, "NATS_") {
			name = Prefix + name
		}
		t.Setenv(name, value)
	}
	TidyEnvironment()
	settings := new(Settings)
	if _, err := kong.Must(settings).Parse(nil); err != nil {
		return nil, err
	}
	return settings, settings.Check()
}

func TestTheManualGivesEverySettingWithItsDefault(t *testing.T) {
	manual, err := os.ReadFile("../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	documented, declared := map[string]string{}, map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\| (?:`([^`]+)` )?\\|").FindAllStringSubmatch(string(manual), -1) {
		documented[row[1]] = row[2]
	}
	for _, flag := range kong.Must(new(Settings)).Model.Flags {
		for _, variable := range flag.Envs {
			name := strings.TrimPrefix(variable, Prefix)
			declared[name] = flag.Default
			if want := strings.ToLower(strings.ReplaceAll(name, "_", "-")); flag.Name != want {
				t.Errorf("the flag of %s is --%s", variable, flag.Name)
			}
		}
	}
	if len(declared) == 0 || !maps.Equal(documented, declared) {
		t.Errorf("documented %v\ndeclared   %v", documented, declared)
	}
}

func TestAWrongSettingIsNamed(t *testing.T) {
	for _, variable := range []string{
		"PORT=http", "PORT=70000", "ADMIN_ADDR=39896", "PUBLIC_URL=name.ngrok.app", "PUBLIC_URL=https://a.example/?x=1",
		"PUBLIC_URL=https://a.example/a b", "ALLOWED_ORIGINS=*", "ALLOWED_ORIGINS=https://*.example", "TRUSTED_PROXIES=ngrok",
		"TLS_CERT_FILE=cert.pem", "HEARTBEAT=10m", "RATE_LIMIT=0", "WRITE_LIMIT=-1", "MAX_CALLS=0", "MAX_SESSIONS=0",
		"MAX_CONNECTIONS=0", "MAX_BODY_BYTES=10", "MAX_RESULT_BYTES=262145", "TIMEOUT=8", "TIMEOUT=0s", "WRITE_WINDOW=1ms",
		"OAUTH_CLIENT_ID=bridge", "NATS_URL=nats://", "NATS_CERT=cert.pem", "NATS_INBOX_PREFIX=_INBOX.>",
	} {
		t.Run(variable, func(t *testing.T) {
			name, _, _ := strings.Cut(variable, "=")
			if _, err := parse(t, variable); err == nil || !strings.Contains(err.Error(), name) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestSettingsAsPeopleTypeThem(t *testing.T) {
	s, err := parse(t, "PORT=", "TIMEOUT=9s\r", "HOST=[::1]", "PUBLIC_URL=HTTPS://Name.ngrok.app:443/bridge/sse/",
		"ALLOWED_ORIGINS=https://App.example/, Loopback", "TRUSTED_PROXIES=10.0.0.0/8, 192.0.2.1")
	if err != nil {
		t.Fatal(err)
	}
	proxies, _ := s.Proxies()
	if s.Port != 39895 || s.Timeout.Seconds() != 9 || s.Host != "::1" || s.PublicURL != "https://name.ngrok.app/bridge" ||
		s.PathPrefix() != "/bridge" || !slices.Equal(s.AllowedOrigins, []string{"https://app.example", Loopback}) || len(proxies) != 2 {
		t.Errorf("%+v", s.Listener)
	}
}

func TestABrokersPasswordIsNeverShown(t *testing.T) {
	for _, url := range []string{"nats://u:hunter2@a:4222, hunter2@b:4222", "nats://u:hunter2/x@a:4222", "nats://hunter2#x@a", "nats://u:hunter2%zz@a"} {
		nats := NATS{URL: url, InboxPrefix: "_INBOX"}
		shown := nats.Servers()
		if err := nats.Check(); err != nil {
			shown += err.Error()
		}
		if shown == "" || strings.Contains(shown, "hunter2") {
			t.Errorf("%s shows as %q", url, shown)
		}
	}
}

func TestATokenFileAsPeopleSaveIt(t *testing.T) {
	const token = "0123456789abcdefghij"
	t.Setenv(Prefix+"TOKEN", "")
	read := func(content string, mode os.FileMode) (string, error) {
		path := filepath.Join(t.TempDir(), "token")
		if err := os.WriteFile(path, []byte(content), mode); err != nil || os.Chmod(path, mode) != nil {
			t.Fatal(err)
		}
		return Token{path}.Read()
	}
	utf16 := "\xff\xfe" + strings.Join(strings.Split(token+"\r\n", ""), "\x00") + "\x00"
	for _, content := range []string{token, token + "\n", token + "\r\n\r\n", "\uFEFF " + token, utf16} {
		if got, err := read(content, 0o600); got != token {
			t.Errorf("%q reads as %q: %v", content, got, err)
		}
	}
	for content, remedy := range map[string]string{"\n": "empty", token[1:]: "20 characters", token + " # mine": "one word"} {
		if _, err := read(content, 0o400); err == nil || !strings.Contains(err.Error(), remedy) || strings.Contains(err.Error(), token[1:]) {
			t.Errorf("%q: %v", content, err)
		}
	}
	if _, err := read(token, 0o640); err == nil || !strings.Contains(err.Error(), "chmod 600") {
		t.Errorf("a file that the group can read: %v", err)
	}
	t.Setenv(Prefix+"TOKEN", token)
	if _, err := read(token, 0o600); err == nil || !strings.Contains(err.Error(), "keep one") {
		t.Errorf("both are set: %v", err)
	}
}
