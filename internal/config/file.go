package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/adrg/xdg"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 1 << 20

// Dir is the user's configuration folder.
func Dir() string {
	dir := filepath.Join(xdg.ConfigHome, "aipi-bridge")
	if dir == DefaultStateDir() { // as on macOS
		return filepath.Join(dir, "config")
	}
	return dir
}

// A File is the settings file: a NAME=value line for each variable, quoted as in
// a shell. It keeps every line, so that an edit loses no comment.
type File struct {
	Path    string
	Exists  bool
	lines   []fileLine
	applied []string // the variables that Apply set
}

type fileLine struct {
	text        string // as saved, with its line end
	name, value string // empty for a comment
	comment     string // what follows the value
}

// ReadFile reads the settings file, which need not exist. With an error that names
// a line, the file still holds the other lines.
func ReadFile() (*File, error) { return readFile(filepath.Join(Dir(), "settings.env")) }

func readFile(path string) (*File, error) {
	f := &File{Path: path}
	// A service that has only variables may have no home folder that it can enter.
	info, _ := os.Stat(path)
	if f.Exists = info != nil; !f.Exists {
		return f, nil
	}
	text, err := readSettingsText(path, info)
	if err != nil {
		return f, err
	}
	return f, f.parse(text)
}

func readSettingsText(path string, info fs.FileInfo) (string, error) {
	switch {
	case !info.Mode().IsRegular() || info.Size() > maxFileBytes:
		return "", fmt.Errorf("%s must be a text file of at most 1 MiB", path)
	case info.Mode().Perm()&0o022 != 0:
		return "", fmt.Errorf("other users can change %s: run `chmod go-w` on it", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	return string(text), err
}

const (
	blank           = `[\s\p{Zs}\p{Cf}]`
	trailingComment = `(` + blank + `+#.*)?` + blank + `*$`
)

var (
	wholeLine  = regexp.MustCompile(`[^\r\n]*(?:\r\n?|\n)|[^\r\n]+`)
	noSetting  = regexp.MustCompile(`^` + blank + "*(#|```|$)")
	assignment = regexp.MustCompile(`^` + blank + `*(?:export` + blank + `+)?(\w+)` + blank + `*=(.*)`)

	// The first spelling that fits a value reads it. Nothing is expanded, so a
	// password keeps its dollar signs.
	spellings = []struct{ pattern, escape *regexp.Regexp }{
		{spelling(`*?()`), nil},
		{spelling(`*'((?:[^']|'\\'')*)'`), regexp.MustCompile(`'\\(')'`)},
		{spelling(`*"((?:[^"\\]|\\.)*)"`), regexp.MustCompile("\\\\([$`\"\\\\])")},
		{spelling(`*[“‘]([^“”]*?)[”’]`), nil},
		{spelling(`*([^'"“‘\s\p{Zs}\p{Cf}].*?)`), regexp.MustCompile(`\\(\W)`)},
	}
)

func spelling(value string) *regexp.Regexp {
	return regexp.MustCompile(`^` + blank + value + trailingComment)
}

func (f *File) parse(text string) (first error) {
	for i, text := range wholeLine.FindAllString(text, -1) {
		line, err := parseFileLine(text)
		if err != nil && first == nil {
			first = fmt.Errorf("%s, line %d: %w", f.Path, i+1, err)
		}
		f.lines = append(f.lines, line)
	}
	return first
}

// parseFileLine's errors never quote a value, which may be a secret.
func parseFileLine(text string) (fileLine, error) {
	line := fileLine{text: text}
	text = strings.TrimRight(text, "\r\n")
	if noSetting.MatchString(text) {
		return line, nil
	}
	parts := assignment.FindStringSubmatch(text)
	if parts == nil {
		return line, errors.New("write NAME=value, or start a comment with #")
	}
	name, err := variableNamed(parts[1])
	if err != nil {
		return line, err
	}
	for _, s := range spellings {
		value := s.pattern.FindStringSubmatch(parts[2])
		if value == nil {
			continue
		}
		if !utf8.ValidString(value[1]) || strings.ContainsAny(value[1], "\x00\uFFFD") {
			return line, fmt.Errorf("the value of %s is not UTF-8 text: save the file as UTF-8", name)
		}
		if s.escape != nil {
			value[1] = s.escape.ReplaceAllString(value[1], "$1")
		}
		return fileLine{line.text, name, value[1], value[2]}, nil
	}
	return line, fmt.Errorf("the value of %s must end with the quote that it starts with", name)
}

// find returns the index of the line that sets a variable, or -1. As in a shell, the last one counts.
func (f *File) find(name string) int {
	for i, line := range slices.Backward(f.lines) {
		if line.name == name {
			return i
		}
	}
	return -1
}

// Get returns a variable's value in the file, or "".
func (f *File) Get(name string) string {
	if i := f.find(name); i >= 0 {
		return f.lines[i].value
	}
	return ""
}

var needsNoQuotes = regexp.MustCompile(`^[\w@%+=:,./-]*$`)

// Set changes a variable's line, or adds one, and reports whether that changed anything.
func (f *File) Set(name, value string) (changed bool, err error) {
	if f.Get(name) == value {
		return false, nil
	}
	if strings.ContainsAny(value, "\r\n") || !utf8.ValidString(value) {
		return false, fmt.Errorf("%s must be one line of UTF-8 text", name)
	}
	i := f.find(name)
	if i < 0 {
		i = len(f.lines)
		f.AddComment("")
	}
	line, quoted := &f.lines[i], value
	if !needsNoQuotes.MatchString(value) {
		quoted = "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
	}
	line.name, line.value, line.text = name, value, name+"="+quoted+line.comment+f.lineEnd()
	return true, nil
}

// AddComment appends a line that sets nothing.
func (f *File) AddComment(text string) {
	end := f.lineEnd()
	if n := len(f.lines); n > 0 && !strings.ContainsAny(f.lines[n-1].text, "\r\n") {
		f.lines[n-1].text += end
	}
	f.lines = append(f.lines, fileLine{text: text + end})
}

func (f *File) lineEnd() string {
	if len(f.lines) > 0 && strings.HasSuffix(f.lines[0].text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// Bytes is the file's text, with what was set.
func (f *File) Bytes() []byte {
	var text []byte
	for _, line := range f.lines {
		text = append(text, line.text...)
	}
	return text
}
