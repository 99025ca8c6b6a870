package config

import (
	"os"
	"strings"
)

// TidyEnvironment makes a variable that is set to nothing mean its default, and
// trims the rest. Compose files and env files saved on Windows leave both behind.
func TidyEnvironment() {
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if !strings.HasPrefix(name, Prefix) && !strings.HasPrefix(name, "NATS_") {
			continue
		}
		// Neither fails for a name and a value that came from the environment.
		if value = strings.TrimSpace(value); value == "" {
			_ = os.Unsetenv(name)
		} else {
			_ = os.Setenv(name, value)
		}
	}
}
