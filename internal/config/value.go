package config

import (
	"cmp"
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
		`\$\{[A-Za-z_][^}]*\}`, `\$\([A-Za-z_][^)]*\)`, `^\$[({].*`, "^`.*`$",
		`\$[A-Z]{3}[A-Z0-9_]*\b`, `(^|[/:@=,])\$([A-Z_][A-Z0-9_]*|[a-z_][a-z0-9_]*|[A-Za-z_]+\d*)($|[/:@,])`,
		`%[A-Z_]{3}[A-Z0-9_]*%`, `^%\w+%($|/)`, `^%[A-Za-z]/`,
		`\{\{.*\}\}`, `<[A-Za-z][\w -]+>`, `^<.*>$`, `^\{\w+\}$`,
	}, "|"))

	leadingFolder = regexp.MustCompile(`^(~|\$(\w+)|\$\{(\w+)\})(?:/|\s+#|$)`)
	shellSyntax   = regexp.MustCompile(`^[~"']|["']$|\\|\$\w|^\w+://`)

	errUnexpanded = errors.New("it holds a variable or a placeholder that nothing replaced, such as ${NAME}, $(command) or <name>: write the value itself (in a URL, a real $ is %24)")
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

// readSecret is readValue for a password. One in a hundred generated ones holds something
// like $ABC or <ab> by chance, and is known by the random text around that.
func readSecret(raw string) (string, error) {
	const shortestRest = 12
	value, err := readValue(raw)
	rest := unexpanded.ReplaceAllString(value, "")
	has := func(kind func(rune) bool) bool { return strings.ContainsFunc(rest, kind) }
	if errors.Is(err, errUnexpanded) && !strings.Contains(value, "${") &&
		len(rest) >= shortestRest && has(unicode.IsLower) && has(unicode.IsUpper) && has(unicode.IsDigit) {
		return value, nil
	}
	return value, err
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
	path := trim(raw)
	isQuoted := quoted.MatchString(path)
	if isQuoted {
		path = unquote(path)
	}
	known := 0 // the length of the part that is taken as it is, however odd its name
	if lead := leadingFolder.FindStringSubmatch(path); lead != nil {
		folder := filepath.Clean(os.Getenv(cmp.Or(lead[2], lead[3], "HOME")))
		if !filepath.IsAbs(folder) {
			return "", errors.New("it starts with ~ or a variable that names no folder here: write the full path")
		}
		path, known = folder+path[len(lead[1]):], len(folder)
	}
	for end := len(path); end > known && filepath.IsAbs(path); end = strings.LastIndexByte(path[:end], '/') {
		if _, err := os.Lstat(path[:end]); err == nil {
			known = end
		}
	}
	rest := path[known:]
	if !isQuoted {
		if doubtfulComment(rest) {
			return "", errors.New("its # could start a comment or be part of the path: remove the comment, or make the folder first")
		}
		rest = unquote(rest)
	}
	return path[:known] + rest, cmp.Or(checkValue(rest),
		require(!shellSyntax.MatchString(rest), "it is a URL, or holds a ~NAME, $name, backslash or quote that only a shell understands: write the full path"))
}
