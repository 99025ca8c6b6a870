package setup

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"aipibridge/internal/config"
)

// write saves a file, unless it already holds this text.
func (s *installer) write(path string, text []byte, mode fs.FileMode) error {
	if holds(path, text) {
		return nil
	}
	return s.change("Wrote", "write", path, func() error { return save(path, text, mode) })
}

// replace writes a file that follows from the settings. What it held is kept, in case that was an edit.
func (s *installer) replace(path string, text []byte) error {
	old, err := os.ReadFile(path)
	if err == nil && !bytes.Equal(old, text) {
		backup := inConfigDir("replaced/" + time.Now().Format("2006-01-02T150405.000-") + filepath.Base(path))
		err = s.change("Saved", "save", "the old "+filepath.Base(path)+" as "+backup, func() error { return save(backup, old, 0o600) })
	}
	if err != nil && exists(path) {
		return err
	}
	return s.write(path, text, 0o600)
}

// save replaces a file in one step. A link stays a link.
func save(path string, text []byte, mode fs.FileMode) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(mode))
	if err != nil {
		return err
	}
	defer pending.Cleanup() //nolint:errcheck // it only removes what a failure left
	if _, err := pending.Write(text); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}

func holds(path string, text []byte) bool {
	found, err := os.ReadFile(path)
	return err == nil && bytes.Equal(found, text)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func inConfigDir(name string) string { return filepath.Join(config.Dir(), name) }
