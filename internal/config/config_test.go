package config

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	_ "time/tzdata"

	"github.com/alecthomas/kong"

	"aipibridge/internal/access"
)

// parse reads settings from these variables and flags alone, as `aipi-bridge serve` does.
func parse(t *testing.T, given ...string) (*Settings, Secrets, error) {
	t.Helper()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, Prefix) || strings.HasPrefix(name, "NATS_") {
			t.Setenv(name, "")
		}
	}
	var args []string
	for _, setting := range given {
		switch name, value, _ := strings.Cut(setting, "="); {
		case strings.HasPrefix(name, "--"):
			args = append(args, setting)
		case strings.Contains(name, "NATS_") || name == "TZ":
			t.Setenv(name, value)
		default:
			t.Setenv(Prefix+name, value)
		}
	}
	TidyEnvironment()
	settings := new(Settings)
	if _, err := NewParser(settings).Parse(args); err != nil {
		return nil, Secrets{}, err
	}
	secrets, err := settings.ReadSecrets()
	return settings, secrets, cmp.Or(err, settings.Check())
}

func wantRefused(t *testing.T, variable string) {
	t.Helper()
	name, _, _ := strings.Cut(variable, "=")
	if _, _, err := parse(t, variable); err == nil || !strings.Contains(err.Error(), name) {
		t.Errorf("%q: got %v", variable, err)
	}
}

// declared returns every setting's flag by the name of its variable, without the prefix.
func declared() map[string]*kong.Flag {
	flags := map[string]*kong.Flag{}
	for _, flag := range kong.Must(new(Settings)).Model.Flags {
		for _, variable := range flag.Envs {
			flags[strings.TrimPrefix(variable, Prefix)] = flag
		}
	}
	return flags
}

func TestTheManualGivesEverySettingWithItsDefault(t *testing.T) {
	manual, err := os.ReadFile("../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	documented, defaults := map[string]string{}, map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\| (?:`([^`]+)` )?\\|").FindAllStringSubmatch(string(manual), -1) {
		documented[row[1]] = row[2]
	}
	for name, flag := range declared() {
		defaults[flag.Envs[0]] = flag.Default
		if want := strings.ToLower(strings.ReplaceAll(name, "_", "-")); flag.Name != want {
			t.Errorf("the flag of %s is --%s", name, flag.Name)
		}
	}
	if len(defaults) == 0 || !maps.Equal(documented, defaults) {
		t.Errorf("documented %v\ndeclared   %v", documented, defaults)
	}
	for _, name := range SecretVariables {
		if !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("the manual omits %s", name)
		}
	}
}

func TestAWrongSettingIsNamed(t *testing.T) {
	for _, variable := range []string{
		"PORT=http", "PORT=70000", "HOST=0.0.0.0:80", "HOST=http://a", "ADMIN_ADDR=39896", "ADMIN_ADDR=a:b",
		"PUBLIC_URL=name.ngrok-free.app", "PUBLIC_URL=https://a.example/?x=1", "PUBLIC_URL=https://a.example/a b", "PUBLIC_URL=ftp://a.example",
		"ALLOWED_ORIGINS=*", "ALLOWED_ORIGINS=null", "ALLOWED_ORIGINS=https://*.example", "ALLOWED_ORIGINS=https://a.example/app", "TRUSTED_PROXIES=ngrok",
		"TLS_CERT_FILE=cert.pem", "HEARTBEAT=10m", "RATE_LIMIT=0", "WRITE_LIMIT=-1", "MAX_CALLS=0", "MAX_SESSIONS=0",
		"MAX_CONNECTIONS=0", "MAX_BODY_BYTES=10", "MAX_RESULT_BYTES=262145", "TIMEOUT=8", "TIMEOUT=0s", "WRITE_WINDOW=1ms",
		"OAUTH_CLIENT_ID=bridge", "NATS_CERT=cert.pem", "NATS_INBOX_PREFIX=_INBOX.>", "NATS_PASSWORD=alone",
		"PUBLIC_URL=https://a.example/k/" + token + "/mcp",
		"STATE_DIR=~nobody/state", "STATE_DIR=$NOT_SET_HERE/state", `STATE_DIR="$HOME"/state`,
		"PUBLIC_URL=https://${DOMAIN}", "PUBLIC_URL=https://$DOMAIN", "MAX_CALLS=0x10", "MAX_CALLS=18446744073709551615",
	} {
		wantRefused(t, variable)
	}
	wantRefused(t, "TZ=Europe/Pariss")
	wantRefused(t, "TZ=UTC+2")
	wantRefused(t, "TZ=/absent/zone")
}

var envFileSpellings = []string{"%s\r", " %s ", `"%s"`, "'%s'", "%s # mine", `"%s"  # it's mine`, "\uFEFF%s", "%s\u00a0\u200b"}

func TestEverySettingSurvivesAnEnvFile(t *testing.T) {
	file := secretFile(t, token, 0o600)
	values := map[string]string{
		"PUBLIC_URL": "https://a.example", "OAUTH_ISSUER": "https://b.example", "OAUTH_CLIENT_ID": "bridge", "OAUTH_AUDIENCE": "client",
		"NATS_USER": "bridge", "NATS_PASSWORD": "p#ss w$rd", "STATE_DIR": "/absent/my state",
	}
	for name, flag := range declared() {
		if flag.PlaceHolder == "FILE" && name != "NATS_NKEY" {
			values[name] = file
		} else if flag.Default != "" {
			values[name] = flag.Default
		}
	}
	read := func(spelling string) (Settings, Secrets) {
		var variables []string
		for name, value := range values {
			variables = append(variables, name+"="+fmt.Sprintf(spelling, value))
		}
		settings, secrets, err := parse(t, variables...)
		if err != nil {
			t.Fatalf("%q: %v", spelling, err)
		}
		return *settings, secrets
	}
	want, wantSecrets := read("%s")
	for _, spelling := range envFileSpellings {
		if got, secrets := read(spelling); !reflect.DeepEqual(got, want) || secrets != wantSecrets || secrets.NATS.Password != values["NATS_PASSWORD"] {
			t.Errorf("%q gives %+v and %+v", spelling, got, secrets)
		}
	}
}

func TestSettingsAsPeopleTypeThem(t *testing.T) {
	s, _, err := parse(t, `PORT=""`, "TIMEOUT=# 9s", "RATE_LIMIT=020", "HOST=[::1]", "PUBLIC_URL=HTTPS://Name.ngrok-free.app:443/bridge/sse/",
		"ALLOWED_ORIGINS=https://App.example:443/, Loopback chrome-extension://abc", "TRUSTED_PROXIES=10.0.0.0/8 192.0.2.1,",
		"NATS_URL=first:4222", "TZ='Europe/Paris'")
	if err != nil {
		t.Fatal(err)
	}
	if s.Port != 39895 || s.Timeout.Seconds() != 8 || s.RateLimit != 20 || s.Host != "::1" || s.NATS.URL != "first:4222" ||
		s.PublicURL != "https://name.ngrok-free.app/bridge" || s.PathPrefix != "/bridge" || s.RootRoute != "/sse" ||
		!slices.Equal(s.AllowedOrigins, []string{"https://app.example", access.Loopback, "chrome-extension://abc"}) || len(s.Proxies) != 2 {
		t.Errorf("%+v", s)
	}
}

func TestPathsAsOnlyAShellWouldExpandThem(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("STATE_DIRECTORY", "/var/lib/x")
	for path, want := range map[string]string{
		"~": home, "~/my state": home + "/my state", "$HOME/state": home + "/state", "${HOME}/$state": home + "/$state",
		"$STATE_DIRECTORY": "/var/lib/x", "state": "state", "/a/~b": "/a/~b",
	} {
		for _, setting := range []string{"STATE_DIR=", "--state-dir="} {
			if s, _, err := parse(t, setting+path); err != nil || s.StateDir != want {
				t.Errorf("%s%s: got %+v and %v, want %s", setting, path, s, err, want)
			}
		}
	}
}

func TestAFlagWinsOverABadVariable(t *testing.T) {
	s, secrets, err := parse(t, "PORT=http", "--port=1", "STATE_DIR=${X}", "--state-dir=/a", "TOKEN=${X}", "--token-file="+secretFile(t, token, 0o600))
	if err != nil || s.Port != 1 || s.StateDir != "/a" || secrets.Token != token {
		t.Errorf("%+v: %v", s, err)
	}
}

func TestTheSpellingsOfUTCAreTimeZones(t *testing.T) {
	for _, zone := range []string{"UTC", "UTC0", "UTC+0", "GMT0", ":Etc/UTC"} {
		if _, _, err := parse(t, "TZ="+zone); err != nil {
			t.Errorf("%s: %v", zone, err)
		}
	}
}
