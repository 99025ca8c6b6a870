package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/alecthomas/kong"
)

// variables holds each name that the settings file may set, and whether it names a path.
var variables = sync.OnceValue(func() map[string]bool {
	// Go itself reads these.
	all := map[string]bool{"TZ": false, "HTTP_PROXY": false, "HTTPS_PROXY": false, "NO_PROXY": false, "SSL_CERT_FILE": true}
	for _, name := range SecretVariables {
		all[name] = false
	}
	for _, flag := range kong.Must(new(Settings), kong.NoDefaultHelp()).Model.Flags {
		all[flag.Envs[0]] = isPath(flag.Value)
	}
	return all
})

// variableNamed takes a name in any case, with or without the prefix. It returns "" for no setting.
func variableNamed(typed string) string {
	for _, name := range []string{strings.ToUpper(typed), Prefix + strings.ToUpper(typed)} {
		if _, known := variables()[name]; known {
			return name
		}
	}
	return ""
}

// setVariable unsets an empty one. Neither call fails, since no value holds a NUL.
func setVariable(name, value string) {
	_ = os.Setenv(name, value)
	if value == "" {
		_ = os.Unsetenv(name)
	}
}

// TidyEnvironment takes quotes and comments off the bridge's variables, and unsets
// the empty ones. Call it once, before anything reads them.
func TidyEnvironment() {
	for name := range variables() {
		setVariable(name, parseValue(os.Getenv(name)).text)
	}
	// Kubernetes and Docker set this for a service named aipi-bridge-mcp.
	if strings.HasPrefix(os.Getenv(Prefix+"PORT"), "tcp://") {
		setVariable(Prefix+"PORT", "")
	}
}

// Apply tidies the environment and adds the file's values to it, where every command
// finds them. It leaves out what a variable or a flag in args already decides.
func (f *File) Apply(args []string) {
	TidyEnvironment()
	decided := func(name string) bool { return os.Getenv(name) != "" || hasFlag(args, name) }
	for name := range variables() {
		if f.Get(name) != "" && !slices.ContainsFunc(alternatives(name), decided) {
			f.applied = append(f.applied, name)
		}
	}
	for _, name := range f.applied {
		setVariable(name, f.resolved(name))
	}
}

// hasFlag reports whether args hold a variable's flag, as --name or --name=value.
func hasFlag(args []string, variable string) bool {
	name := strings.TrimPrefix(variable, Prefix)
	flag := "--" + strings.ToLower(strings.ReplaceAll(name, "_", "-"))
	return slices.ContainsFunc(args, func(arg string) bool { return arg == flag || strings.HasPrefix(arg, flag+"=") })
}

// alternatives names every variable that does this one's job, itself included. If the
// shell sets any of them, the file's is left out, or the bridge would have two logins or tokens.
func alternatives(name string) []string {
	logins := []string{"NATS_CREDS", "NATS_NKEY", "NATS_TOKEN", name}
	switch name {
	case "NATS_CREDS", "NATS_NKEY", "NATS_TOKEN":
		return append(logins, "NATS_USER")
	case "NATS_USER", "NATS_PASSWORD":
		return logins
	case "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY":
		return []string{name, strings.ToLower(name)}
	}
	return []string{name, name + "_FILE", strings.TrimSuffix(name, "_FILE")}
}

// Applied reports whether a variable has its value from the file.
func (f *File) Applied(name string) bool { return slices.Contains(f.applied, name) }

// resolved starts a relative path at the file's folder, so that it means the same in every terminal.
func (f *File) resolved(name string) string { return absolute(name, f.Get(name), filepath.Dir(f.Path)) }

// absolute puts dir before a setting that is a relative path.
func absolute(name, value, dir string) string {
	if !variables()[name] || value == "" || strings.ContainsAny(value[:1], "/~$") {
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
		value := absolute(name, os.Getenv(name), dir)
		if value != "" && value != f.resolved(name) {
			found[name] = value
		}
	}
	delete(found, "SSL_CERT_FILE") // toolchains set it for their own shells
	return found
}

// FromEnvironment returns the checked settings that `serve` would have without flags.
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
	alone := File{Path: f.Path, lines: f.lines}
	for name := range variables() {
		defer setVariable(name, os.Getenv(name))
		setVariable(name, "")
	}
	alone.Apply(nil)
	settings, err := FromEnvironment()
	if err == nil {
		err = use(settings)
	}
	return alone.Locate(err)
}

// Locate adds the file and line to an error about a setting that came from there.
func (f *File) Locate(err error) error {
	wrong, _ := errors.AsType[settingError](err)
	if !f.Applied(wrong.variable) {
		return err
	}
	return fmt.Errorf("%w (%s, line %d)", err, f.Path, f.find(wrong.variable)+1)
}

// A settingError knows which setting is at fault.
type settingError struct {
	error
	variable string
}

// blame puts a setting's name before an error, if there is one.
func blame(name string, err error) error {
	if err == nil {
		return nil
	}
	return settingError{fmt.Errorf("%s: %w", name, err), variableNamed(name)}
}

// require returns an error that reads "NAME otherwise", unless the rule holds.
func require(holds bool, name, otherwise string) error {
	if holds {
		return nil
	}
	return settingError{errors.New(name + " " + otherwise), variableNamed(name)}
}
