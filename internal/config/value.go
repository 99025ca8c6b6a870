package config

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"
)

// No error in this file quotes a value, since any value may be a misplaced secret.

var (
	// A shell removes quotes and comments. Docker's --env-file leaves both, and systemd leaves comments.
	quoted = regexp.MustCompile(`^(?:"([^"]*)"|'([^']*)'|“([^”]*)”|‘([^’]*)’)(?:\s+#.*)?$`)
	// What holds an @ may be the rest of a URL's password, and so stays.
	comment = regexp.MustCompile(`\s+#[^@\n]*$|^#(\s.*)?$`)

	// Random passwords hold $ and % too, so a bare name counts only in capitals or as a whole part.
	unexpanded = regexp.MustCompile(strings.Join([]string{
		`\$\{[A-Za-z_][^}]*\}`, `\$\([A-Za-z_][^)]*\)`, `^\$[({]`, "^`.*`$",
		`\$[A-Z]{3}[A-Z0-9_]*\b`, `(^|[/:@=,])\$[A-Za-z_]\w*($|[/:@,])`,
		`%[A-Z_]{3}[A-Z0-9_]*%`, `^%\w+%($|/)`, `^%[A-Za-z]/`,
		`\{\{.*\}\}`, `<[A-Za-z][\w -]+>`, `^<.*>$`, `^\{\w+\}$`,
	}, "|"))

	leadingFolder = regexp.MustCompile(`^(?:~|\$(\w+)|\$\{(\w+)\})(?:/|$)`)
	shellSyntax   = regexp.MustCompile(`^[~"']|["']$|\\|\$\w`)

	errUnexpanded = errors.New("it holds a variable or a placeholder that nothing replaced, such as ${NAME}, $(command) or <name>: write the value itself")
)

// trim removes space, line ends and what editors leave unseen, such as a byte order mark.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
}

// unquote returns the value without the quotes or the trailing comment of an env file.
func unquote(raw string) string {
	raw = trim(raw)
	if inside := quoted.FindStringSubmatch(raw); inside != nil {
		return trim(strings.Join(inside[1:], ""))
	}
	return comment.ReplaceAllString(raw, "")
}

// doubtfulComment reports a # that may as well belong to a value with spaces, as in "Disk #2".
func doubtfulComment(raw string) bool {
	raw = trim(raw)
	_, after, found := strings.Cut(raw, " #")
	return found && !quoted.MatchString(raw) && (unquote(raw) == raw || after != "" && after[0] != ' ')
}

// readValue returns what the operator meant by a flag's or a variable's text.
func readValue(raw string) (string, error) {
	value := unquote(raw)
	return value, checkValue(value)
}

func checkValue(value string) error {
	switch {
	case strings.ContainsFunc(value, unicode.IsControl):
		return errors.New("it holds several lines or a control character: give one line")
	case unexpanded.MatchString(value):
		return errUnexpanded
	}
	return nil
}

// readList accepts commas, spaces or line ends between the entries, and a JSON array.
func readList(raw string) (string, error) {
	list := unquote(raw)
	if strings.HasPrefix(list, "[") && strings.HasSuffix(list, "]") {
		list = list[1 : len(list)-1]
	}
	entries := strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == '"' || r == '\'' || unicode.IsSpace(r) })
	list = strings.Join(entries, ",")
	return list, checkValue(list)
}

// ReadPath returns the path that the operator meant. A leading ~, or a leading variable
// such as $HOME, is expanded, because only a shell would have done so.
func ReadPath(raw string) (string, error) {
	raw = trim(raw)
	if _, err := os.Lstat(raw); err == nil && filepath.IsAbs(raw) {
		return raw, nil // however odd its name
	}
	path := unquote(raw)
	if doubtfulComment(raw) {
		return "", errors.New("its # could start a comment or be part of the path: remove the comment, or make the folder first")
	}
	var folder string
	if lead := leadingFolder.FindStringSubmatch(path); lead != nil {
		name := lead[1] + lead[2]
		if name == "" {
			name = "HOME"
		}
		if folder, path = os.Getenv(name), path[len(lead[0]):]; !filepath.IsAbs(folder) {
			return "", errors.New("it starts with ~ or a variable that names no folder here: write the full path")
		}
	}
	switch err := checkValue(path); {
	case err != nil:
		return "", err
	case shellSyntax.MatchString(path):
		return "", errors.New("it holds a ~NAME, $name, backslash or quote that only a shell understands: write the full path")
	case folder != "":
		return filepath.Join(folder, path), nil
	}
	return path, nil
}
