package config

import (
	"path/filepath"

	"github.com/adrg/xdg"
)

const settingsName = "settings.env"

// Dir is the configuration folder.
func Dir() string {
	if UsesPackage() {
		return packageDir
	}
	return userDir()
}

func userDir() string {
	dir := filepath.Join(xdg.ConfigHome, "aipi-bridge")
	if xdg.ConfigHome == xdg.StateHome { // as on macOS
		return filepath.Join(dir, "config")
	}
	return dir
}

func settingsPath() string {
	if UsesPackage() {
		return PackageSettings
	}
	return filepath.Join(userDir(), settingsName)
}

// DefaultStateDir is the state folder when STATE_DIR is not set.
func DefaultStateDir() string {
	if UsesPackage() {
		return packageStateDir
	}
	return filepath.Join(xdg.StateHome, "aipi-bridge")
}
