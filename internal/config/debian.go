package config

import (
	"os"
	"path/filepath"
)

// Where the Debian package keeps its bridge, as in deploy/systemd.
const (
	PackageSettings = "/etc/default/aipi-bridge"
	packageDir      = "/etc/aipi-bridge"
	packageStateDir = "/var/lib/aipi-bridge"
)

// HasPackage reports whether this machine's bridge is the Debian package's system service.
// A user who has a settings file has a bridge of their own.
func HasPackage() bool {
	_, packageErr := os.Stat(PackageSettings)
	_, ownErr := os.Stat(filepath.Join(userDir(), settingsName))
	return packageErr == nil && ownErr != nil
}

// UsesPackage reports whether this command has the package's settings and folders, which only root can read.
func UsesPackage() bool { return os.Geteuid() == 0 && HasPackage() }
