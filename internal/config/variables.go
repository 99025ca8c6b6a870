package config

import (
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
