package config

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// blank includes what editors leave unseen, such as a byte order mark.
const blank = `[\s\p{Zs}\p{Cf}]`

// grammar reads a value in a variable, the settings file or a secret's file. A shell
// would have removed its quotes and comment, but Docker and systemd leave them. After an
// unquoted value, what holds an @ is no comment: it may be the rest of a URL's password.
var grammar = regexp.MustCompile(`(?s)^(?:` +
	blank + `*(?:'((?:[^']|'\\'')*)'|"([^"]*)")(` + blank + `+#.*)?|` +
	blank + `*?([^\s\p{Zs}\p{Cf}].*?)??(` + blank + `+#[^@]*|^#\s.*)?` +
	`)` + blank + `*$`)

// A value has at most one of its first three parts.
type value struct{ singleQuoted, doubleQuoted, bare, comment string }

// parseValue cannot fail: whatever is not wholly in quotes is bare.
func parseValue(text string) value {
	part := grammar.FindStringSubmatch(text)
	return value{singleQuoted: part[1], doubleQuoted: part[2], bare: part[4], comment: part[3] + part[5]}
}

// String expands nothing, so a password keeps its dollar signs.
func (v value) String() string {
	return strings.ReplaceAll(v.singleQuoted, `'\''`, "'") + v.doubleQuoted + v.bare
}

var leadingFolder = regexp.MustCompile(`^(~|\$\w+|\$\{\w+\})(/|$)`)

// expandPath replaces a leading ~ or variable, since only a shell would have done so.
// Its error does not quote the path, which may be a misplaced secret.
func expandPath(path string) (string, error) {
	if strings.IndexAny(path, `~$"'`) != 0 {
		return path, nil
	}
	lead := leadingFolder.FindString(path)
	folder := os.ExpandEnv(strings.Replace(strings.TrimSuffix(lead, "/"), "~", "$HOME", 1))
	if !filepath.IsAbs(folder) {
		return "", errors.New("it starts with a ~, variable or quote that names no folder here: write the full path")
	}
	return filepath.Join(folder, path[len(lead):]), nil
}
