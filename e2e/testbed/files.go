package testbed

import (
	"os"
	"path/filepath"
	"testing"
)

// InRepo returns the full path of a file of the repository.
func InRepo(t testing.TB, path string) string {
	t.Helper()
	return filepath.Join(Root(t), path)
}

// ReadFile returns the text of a file that must exist.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	Check(t, err)
	return string(text)
}

// WriteFile writes a file that only its owner can read, and the folders above it.
func WriteFile(t testing.TB, path, text string) {
	t.Helper()
	Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Check(t, os.WriteFile(path, []byte(text), 0o600))
}

// TempFile writes a file that only its owner can read, and returns its path.
func TempFile(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	WriteFile(t, path, text)
	return path
}
