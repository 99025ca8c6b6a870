package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"aipibridge/internal/access"
)

// A File is the settings file, with a NAME=value line for each variable. It keeps
// every line, so that an edit loses no comment.
type File struct {
	Path    string
	Exists  bool
	lines   []line
	applied []string // the variables that Apply set
}

type line struct {
	text  string
	name  string // empty unless the line sets a variable
	value value
}

const newFile = "# Settings of the AIPI bridge. `aipi-bridge serve --help` lists them all.\n" +
	"# After an edit, run `aipi-bridge setup` to check them and restart the service.\n"

// ReadFile reads the settings file. One that does not exist has only a heading. With
// an error that names a line, the file still holds the other lines.
func ReadFile() (*File, error) {
	f := &File{Path: settingsPath()}
	// Any error counts as absence: a service that has only variables may have no home folder that it can enter.
	if _, err := os.Stat(f.Path); err != nil {
		return f, f.parse(newFile)
	}
	f.Exists = true
	saved, err := access.ReadTrustedFile(f.Path)
	if err != nil {
		return f, fmt.Errorf("%s: %w", f.Path, err)
	}
	err = f.parse(saved.Text)
	if slices.ContainsFunc(f.lines, line.isSecret) {
		err = cmp.Or(err, checkPrivate(f.Path, saved))
	}
	return f, err
}

// isSecret includes a URL with a login.
func (l line) isSecret() bool {
	if strings.HasSuffix(l.name, "_URL") || strings.HasSuffix(l.name, "_PROXY") {
		return strings.Contains(l.value.text, "@")
	}
	return slices.Contains(SecretVariables, l.name) && l.value.text != ""
}

func (f *File) parse(text string) (first error) {
	for text := range strings.SplitSeq(text, "\n") {
		parsed, err := parseLine(text)
		f.lines = append(f.lines, parsed)
		// The package's service gets this file from systemd, which would pass over any other spelling.
		if f.Path == PackageSettings && !strings.HasPrefix(strings.TrimSpace(text), parsed.name) {
			err = fmt.Errorf("systemd reads this file, so start the line with exactly %s=", parsed.name)
		}
		if err != nil {
			first = cmp.Or(first, fmt.Errorf("%s, line %d: %w", f.Path, len(f.lines), err))
		}
	}
	return first
}

var (
	setsNothing = regexp.MustCompile("^" + blank + "*($|#|```)")
	assignment  = regexp.MustCompile(`^` + blank + `*(?:export` + blank + `+)?(\w+)` + blank + `*=(.*)$`)

	// Any other text before an = may be a pasted secret with its padding.
	safeToShow = regexp.MustCompile(`^[A-Z_]{1,60}$`)

	needsNoQuotes = regexp.MustCompile(`^[\w@%+:,./-]*$`)
)

// parseLine's errors never quote a value, which may be a secret.
func parseLine(text string) (line, error) {
	unset := line{text: text}
	if setsNothing.MatchString(text) {
		return unset, nil
	}
	match := assignment.FindStringSubmatch(text)
	if match == nil || strings.ContainsAny(text, "\r\x00\uFFFD") { // U+FFFD also matches bytes that are not UTF-8
		return unset, errors.New("write NAME=value in UTF-8, or start a comment with #")
	}
	parsed := line{text: text, name: variableNamed(match[1]), value: parseValue(match[2])}
	switch {
	case parsed.name == "" && safeToShow.MatchString(match[1]):
		return unset, fmt.Errorf("no setting is named %s: see `aipi-bridge serve --help`", match[1])
	case parsed.name == "":
		return unset, errors.New("no setting has this name: see `aipi-bridge serve --help`")
	case parsed.value.ambiguous:
		return unset, fmt.Errorf("the value of %s holds an open quote, a backslash, a # or a second setting: "+
			"give each setting its own line, or put the whole value in single quotes", parsed.name)
	}
	return parsed, nil
}

// find returns the index of the line that sets a variable, or -1. As in a shell, the last one counts.
func (f *File) find(name string) int {
	for i, l := range slices.Backward(f.lines) {
		if l.name == name {
			return i
		}
	}
	return -1
}

// Get returns a variable's value in the file, or "".
func (f *File) Get(name string) string {
	if i := f.find(name); i >= 0 {
		return f.lines[i].value.text
	}
	return ""
}

// Set changes a variable's line, adds one, or for an empty value removes it.
func (f *File) Set(name, text string) (err error) {
	if f.Get(name) == text {
		return nil
	}
	if text == "" {
		f.lines = slices.DeleteFunc(f.lines, func(l line) bool { return l.name == name })
		return nil
	}
	if !needsNoQuotes.MatchString(text) {
		text = "'" + strings.ReplaceAll(text, "'", escapedQuote) + "'"
	}
	i := f.find(name)
	if i < 0 {
		i = max(len(f.lines)-1, 0) // before what follows the last line end
		f.lines = slices.Insert(f.lines, i, line{})
	}
	f.lines[i], err = parseLine(name + "=" + text + f.lines[i].value.comment)
	return require(err == nil, name, "must be one line of UTF-8 text")
}

// Bytes is the file's text, with what was set.
func (f *File) Bytes() []byte {
	var texts []string
	for _, l := range f.lines {
		texts = append(texts, l.text)
	}
	return []byte(strings.Join(texts, "\n"))
}
