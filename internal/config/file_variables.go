package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/alecthomas/kong"
)

// A variable is a name that the settings file may set.
type variable struct {
	flag   string // empty if it has none
	isPath bool
}

var variables = sync.OnceValue(func() map[string]variable {
	all := map[string]variable{"TZ": {}, "SSL_CERT_FILE": {isPath: true}}
	for _, name := range SecretVariables {
		all[name] = variable{}
	}
	for _, flag := range kong.Must(new(Settings)).Model.Flags {
		for _, name := range flag.Envs {
			all[name] = variable{"--" + flag.Name, flag.PlaceHolder == "FILE" || flag.PlaceHolder == "DIR"}
		}
	}
	return all
})

// variableNamed takes a name in any case, and without the prefix, as the manual writes it.
func variableNamed(typed string) (string, error) {
	for _, name := range []string{strings.ToUpper(typed), Prefix + strings.ToUpper(typed)} {
		if _, known := variables()[name]; known {
			return name, nil
		}
	}
	if typed != strings.ToUpper(typed) { // it may be a pasted secret
		return "", errors.New("no setting has this name: see `bridge serve --help`")
	}
	return "", fmt.Errorf("no setting is named %.60s: see `bridge serve --help`", typed)
}

// alternatives names the variables that do this one's job in another way.
func alternatives(name string) []string {
	logins := []string{"NATS_CREDS", "NATS_NKEY", "NATS_TOKEN"}
	switch {
	case slices.Contains(logins, name):
		return append(logins, "NATS_USER")
	case name == "NATS_USER" || name == "NATS_PASSWORD":
		return logins
	}
	return []string{name + "_FILE", strings.TrimSuffix(name, "_FILE")}
}

// Apply puts the file's values in the environment, where every command finds them.
// It leaves out what the environment or a flag in args already decides, and tidies the rest.
func (f *File) Apply(args []string) {
	TidyEnvironment()
	defer TidyEnvironment()
	decided := func(name string) bool {
		flag := variables()[name].flag
		return os.Getenv(name) != "" || flag != "" &&
			slices.ContainsFunc(args, func(arg string) bool { return arg == flag || strings.HasPrefix(arg, flag+"=") })
	}
	values := f.values()
	for name := range values {
		if !decided(name) && !slices.ContainsFunc(alternatives(name), decided) {
			f.applied = append(f.applied, name)
		}
	}
	for _, name := range f.applied {
		_ = os.Setenv(name, literal(values[name])) // the parser let no NUL through
	}
}

// Applied reports whether a variable has its value from the file.
func (f *File) Applied(name string) bool { return slices.Contains(f.applied, name) }

// values starts relative paths at the file's folder, so that they mean the same in every terminal.
func (f *File) values() map[string]string {
	values := map[string]string{}
	for _, line := range f.lines {
		if line.name != "" {
			values[line.name] = anchored(line.name, line.value, filepath.Dir(f.Path))
		}
	}
	maps.DeleteFunc(values, func(_, value string) bool { return value == "" })
	return values
}

// literal quotes a value again if reading it as a variable would take something off.
func literal(value string) string {
	for _, text := range []string{value, "'" + value + "'", `"` + value + `"`} {
		if unquote(text) == value {
			return text
		}
	}
	return value
}

func anchored(name, value, dir string) string {
	if !variables()[name].isPath || value == "" || strings.ContainsAny(value[:1], "/~$") {
		return value
	}
	return filepath.Join(dir, value)
}

// ShellVariables returns the settings that the environment held before Apply, and
// that the file does not repeat. A service sees none of them.
func (f *File) ShellVariables() map[string]string {
	found := map[string]string{}
	dir, _ := os.Getwd()
	for name := range variables() {
		if value := anchored(name, unquote(os.Getenv(name)), dir); value != "" && !f.Applied(name) && value != f.values()[name] {
			found[name] = value
		}
	}
	delete(found, "SSL_CERT_FILE") // toolchains set it for their own shells
	return found
}

// FromEnvironment returns the checked settings that `bridge serve` would have without flags.
func FromEnvironment() (*Settings, error) {
	settings := new(Settings)
	if _, err := kong.Must(settings, Flags()).Parse(nil); err != nil {
		return nil, err
	}
	return settings, settings.Check()
}

// Alone calls use with the settings that a service has: the file's, with no flag or
// variable over them. The environment holds only those until use returns.
func (f *File) Alone(use func(*Settings) error) error {
	values := f.values()
	for name := range variables() {
		if before, set := os.LookupEnv(name); set {
			defer os.Setenv(name, before)
		} else {
			defer os.Unsetenv(name)
		}
		_ = os.Setenv(name, literal(values[name])) // the parser let no NUL through
	}
	TidyEnvironment()
	settings, err := FromEnvironment()
	if err == nil {
		err = use(settings)
	}
	return f.locate(err, slices.Collect(maps.Keys(values)))
}

// Locate adds the file and line to an error that names a setting which came from there.
func (f *File) Locate(err error) error { return f.locate(err, f.applied) }

var settingName = regexp.MustCompile(`\b[A-Z][A-Z_]+\b`)

func (f *File) locate(err error, fromFile []string) error {
	if err == nil || !f.Exists {
		return err
	}
	for _, word := range settingName.FindAllString(err.Error(), -1) {
		if name, _ := variableNamed(word); slices.Contains(fromFile, name) {
			return fmt.Errorf("%w (%s, line %d)", err, f.Path, f.find(name)+1)
		}
	}
	return err
}
