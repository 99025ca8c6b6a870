package config

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/alecthomas/kong"
)

// isPath goes by the placeholder that --help shows.
func isPath(v *kong.Value) bool { return v.Tag.PlaceHolder == "FILE" || v.Tag.PlaceHolder == "DIR" }

var leadingFolder = regexp.MustCompile(`^(~|\$\w+|\$\{\w+\})(/|$)`)

// expandPath replaces a leading ~ or variable, since only a shell would have done so.
// Its error does not quote the path, which may be a misplaced secret.
func expandPath(path string) (string, error) {
	if strings.IndexAny(path, `~$"'`) != 0 {
		return path, nil
	}
	lead := leadingFolder.FindString(path)
	variable := strings.Replace(strings.TrimSuffix(lead, "/"), "~", "$HOME", 1)
	folder := os.ExpandEnv(variable)
	if !filepath.IsAbs(folder) {
		return "", errors.New("it starts with a ~, variable or quote that names no folder here: write the full path")
	}
	return filepath.Join(folder, path[len(lead):]), nil
}

// absolute puts dir before a setting that is a relative path.
func absolute(name, value, dir string) string {
	if !variables()[name] || value == "" || strings.ContainsAny(value[:1], "/~$") {
		return value
	}
	return filepath.Join(dir, value)
}
