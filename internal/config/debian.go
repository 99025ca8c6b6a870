package config

import (
	"fmt"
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

// AdviseSudo adds the likely cause to the error of a command that could not read the package's settings.
func AdviseSudo(err error) error {
	if err == nil || UsesPackage() || !HasPackage() {
		return err
	}
	return fmt.Errorf("%w\nOnly root can read the Debian package's settings: to use them, run this with sudo", err)
}
