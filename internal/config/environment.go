package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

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

// Applied reports whether a variable has its value from the file.
func (f *File) Applied(name string) bool { return slices.Contains(f.applied, name) }

// resolved starts a relative path at the file's folder, so that it means the same in every terminal.
func (f *File) resolved(name string) string { return absolute(name, f.Get(name), filepath.Dir(f.Path)) }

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
	if _, err := NewParser(settings).Parse(nil); err != nil {
		return nil, err
	}
	return settings, settings.Check()
}

// AsService calls use with the settings that a service has: the file's, with no flag or
// variable over them. The environment holds only those until use returns.
func (f *File) AsService(use func(*Settings) error) error {
	service := File{Path: f.Path, lines: f.lines}
	for name := range variables() {
		defer setVariable(name, os.Getenv(name))
		setVariable(name, "")
	}
	service.Apply(nil)
	settings, err := FromEnvironment()
	if err == nil {
		err = use(settings)
	}
	return service.Locate(err)
}
