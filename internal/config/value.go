package config

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"
)

// A value is what a variable, a line of the settings file or a secret's file holds. A
// shell would have removed its quotes and comment, but Docker and systemd leave them.
type value struct {
	text    string // nothing in it is expanded, so a password keeps its dollar signs
	quote   string // the mark that enclosed it, if any
	comment string // with the blanks before it
}

// blank matches white space, and what editors leave unseen, such as a byte order mark.
const blank = `[\s\p{Zs}\p{Cf}]`

func trimBlanks(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.In(r, unicode.White_Space, unicode.Cf) })
}

// As in a shell, this puts a single quote inside single quotes.
const escapedQuote = `'\''`

var (
	singleQuoted = regexp.MustCompile(`^'([^']|'\\'')*'`)
	doubleQuoted = regexp.MustCompile(`^"[^"]*"`)
	commentStart = regexp.MustCompile(blank + `+#`)
)

// parseValue cannot fail: what is not wholly in quotes is taken as it stands.
func parseValue(typed string) value {
	trimmed := trimBlanks(typed)
	quoted := singleQuoted.FindString(trimmed) + doubleQuoted.FindString(trimmed) // at most one matches
	rest := trimmed[len(quoted):]
	if quoted != "" && commentIndex(rest) == 0 {
		v := value{text: quoted[1 : len(quoted)-1], quote: quoted[:1], comment: rest}
		if v.quote == "'" {
			v.text = strings.ReplaceAll(v.text, escapedQuote, "'")
		}
		return v
	}
	if strings.HasPrefix(typed, "# ") || strings.HasPrefix(typed, "#\t") {
		return value{comment: " " + typed}
	}
	// A # with an @ after it may be inside a URL's password, so it starts no comment.
	afterLogin := strings.LastIndex(typed, "@") + 1
	end := afterLogin + commentIndex(typed[afterLogin:])
	return value{text: trimBlanks(typed[:end]), comment: typed[end:]}
}

// commentIndex returns where a comment starts, or the length of a text that has none.
func commentIndex(text string) int {
	if found := commentStart.FindStringIndex(text); found != nil {
		return found[0]
	}
	return len(text)
}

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
