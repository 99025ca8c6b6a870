package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/adrg/xdg"

	"aipibridge/internal/access"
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
	end   string // the line end, which the last line may lack
	name  string // empty unless the line sets a variable
	value value
}

// ReadFile reads the settings file, which need not exist. With an error that names
// a line, the file still holds the other lines.
func ReadFile() (*File, error) {
	f := &File{Path: filepath.Join(Dir(), settingsName)}
	if UsesPackage() {
		f.Path = PackageSettings
	}
	// A service that has only variables may have no home folder that it can enter.
	info, _ := os.Stat(f.Path)
	if info == nil {
		return f, nil
	}
	f.Exists = true
	if !info.Mode().IsRegular() {
		return f, fmt.Errorf("%s must be a text file", f.Path)
	}
	file, err := os.Open(f.Path)
	if err != nil {
		return f, err
	}
	defer file.Close()
	if access.OpenToOthers(file, 0o022) {
		return f, fmt.Errorf("other users can change %s: run `chmod go-w` on it", f.Path)
	}
	text, err := readText(file)
	if err == nil {
		err = f.parse(text)
	}
	if slices.ContainsFunc(f.lines, line.isSecret) {
		err = cmp.Or(err, checkPrivate(file))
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

var (
	wholeLine     = regexp.MustCompile(`([^\r\n]*)(\r\n?|\n|$)`)
	variableName  = regexp.MustCompile(`^\w+$`)
	export        = regexp.MustCompile(`^export` + blank)
	needsNoQuotes = regexp.MustCompile(`^[\w@%+:,./-]*$`)

	// A shell would read an unquoted value differently if it holds one of these.
	openQuote        = regexp.MustCompile(`^['"‘“]`)
	secondAssignment = regexp.MustCompile(`[\s;]\w+=`)
)

func (f *File) parse(text string) (first error) {
	for i, match := range wholeLine.FindAllStringSubmatch(text, -1) {
		parsed, err := parseLine(match[1])
		if err != nil {
			first = cmp.Or(first, fmt.Errorf("%s, line %d: %w", f.Path, i+1, err))
		}
		parsed.end = match[2]
		f.lines = append(f.lines, parsed)
	}
	return first
}

// parseLine's errors never quote a value, which may be a secret.
func parseLine(text string) (line, error) {
	unset := line{text: text}
	trimmed := trimBlanks(text)
	if trimmed == "" || strings.HasPrefix(trimmed, "#") || strings.HasPrefix(trimmed, "```") {
		return unset, nil
	}
	typedName, typedValue, hasEquals := strings.Cut(text, "=")
	typedName = trimBlanks(export.ReplaceAllString(trimBlanks(typedName), ""))
	garbled := strings.ContainsAny(text, "\r\n\x00\uFFFD") // U+FFFD also matches bytes that are not UTF-8
	name := variableNamed(typedName)
	v := parseValue(typedValue)
	switch {
	case !hasEquals, garbled, !variableName.MatchString(typedName):
		return unset, errors.New("write NAME=value in UTF-8, or start a comment with #")
	case name == "" && typedName != strings.ToUpper(typedName): // it may be a pasted secret
		return unset, errors.New("no setting has this name: see `aipi-bridge serve --help`")
	case name == "":
		return unset, fmt.Errorf("no setting is named %.60s: see `aipi-bridge serve --help`", typedName)
	case v.isAmbiguous():
		return unset, fmt.Errorf("the value of %s holds an open quote, a backslash, a # or a second setting: "+
			"give each setting its own line, or put the whole value in single quotes", name)
	}
	return line{text: text, name: name, value: v}, nil
}

// isAmbiguous reports whether a value in the file may mean something other than its text.
func (v value) isAmbiguous() bool {
	hasBackslash := strings.Contains(v.text, `\`)
	switch v.quote {
	case "'":
		return false
	case `"`:
		return hasBackslash
	}
	return hasBackslash || openQuote.MatchString(v.text) || commentStart.MatchString(v.text) ||
		secondAssignment.MatchString(v.text) || holdsSetting(v.text)
}

// holdsSetting finds one that was appended to a last line with no line end.
func holdsSetting(text string) bool {
	for name := range variables() {
		if strings.Contains(strings.ToUpper(text), strings.TrimPrefix(name, Prefix)+"=") {
			return true
		}
	}
	return false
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

// Set changes a variable's line, adds one, or for an empty value removes it. It reports
// whether that changed anything.
func (f *File) Set(name, text string) (changed bool, err error) {
	if f.Get(name) == text {
		return false, nil
	}
	if text == "" {
		f.lines = slices.DeleteFunc(f.lines, func(l line) bool { return l.name == name })
		return true, nil
	}
	if !needsNoQuotes.MatchString(text) {
		text = "'" + strings.ReplaceAll(text, "'", escapedQuote) + "'"
	}
	i := f.find(name)
	if i < 0 {
		i = len(f.lines)
		f.AddComment("")
	}
	edited, err := parseLine(name + "=" + text + f.lines[i].value.comment)
	edited.end = f.lines[i].end
	f.lines[i] = edited
	return true, require(err == nil, name, "must be one line of UTF-8 text")
}

// AddComment appends a line that sets nothing.
func (f *File) AddComment(text string) {
	if last := len(f.lines) - 1; last >= 0 {
		f.lines[last].end = cmp.Or(f.lines[last].end, "\n")
	}
	f.lines = append(f.lines, line{text: text, end: "\n"})
}

// Bytes is the file's text, with what was set.
func (f *File) Bytes() (text []byte) {
	for _, l := range f.lines {
		text = append(text, l.text+l.end...)
	}
	return text
}
