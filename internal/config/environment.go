package config

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// TidyEnvironment unsets the bridge's variables that the operator has not really set,
// so that the settings file or the default applies. Call it before anything reads one.
func TidyEnvironment() {
	for _, entry := range os.Environ() {
		written, value, _ := strings.Cut(entry, "=")
		name := trim(written) // the first name in an env file may carry a byte order mark
		ours := strings.HasPrefix(name, Prefix) || strings.HasPrefix(name, "NATS_") || name == "TZ"
		if !ours || name != written && os.Getenv(name) != "" {
			continue
		}
		// Neither call fails for a name and a value that came from the environment.
		switch {
		case unquote(value) == "", isServiceLink(name, value):
			_ = os.Unsetenv(name)
		case name == "TZ": // which Go reads by itself
			_ = os.Setenv(name, unquote(value))
		default:
			_ = os.Setenv(name, trim(value))
		}
	}
}

// isServiceLink recognises what Kubernetes and Docker set for a service named aipi-bridge-mcp.
func isServiceLink(name, value string) bool {
	return name == Prefix+"PORT" && strings.HasPrefix(value, "tcp://")
}

// CheckTimeZone refuses a TZ that Go would silently replace with UTC, since due dates depend on it.
func CheckTimeZone() error {
	zone := strings.TrimPrefix(os.Getenv("TZ"), ":")
	_, err := time.LoadLocation(zone)
	if filepath.IsAbs(zone) {
		data, _ := os.ReadFile(zone)
		_, err = time.LoadLocationFromTZData(zone, data)
	}
	if err != nil && zone != "UTC0" && zone != "UTC+0" { // POSIX's spellings of UTC
		return errors.New("TZ names no time zone: use a name such as Europe/Paris, or unset it for this machine's own")
	}
	return nil
}
