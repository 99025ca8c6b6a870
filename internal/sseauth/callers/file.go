package callers

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"aipibridge/internal/access"
)

const lockTimeout = 30 * time.Second

// Load returns the valid entries of the file at path, together with an error for
// all that is wrong with it.
func Load(path string) ([]Caller, error) {
	text, err := Read(path)
	if err != nil {
		return nil, inFile(path, err)
	}
	valid, err := Parse(text)
	return valid, inFile(path, err)
}

func inFile(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", path, err)
}

// Read returns the text of the file at path, unless other users could have written it.
func Read(path string) (string, error) {
	file, err := access.ReadTrustedFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w: check the path, or create the file with `aipi-bridge token new NAME`", err)
	}
	return file.Text, err
}

// update changes the file, and creates it if need be. A reader sees the old file or
// the new one, and updates made at the same time all take effect.
func update(ctx context.Context, path string, change func(*document) error) (err error) {
	defer func() { err = inFile(path, err) }()
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // so that a link stays a link
	}
	folder := filepath.Dir(path)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	// The lock is on the folder: the file is about to be replaced, and a lock
	// file that root made would shut out the bridge's own user.
	lock := flock.New(folder, flock.SetFlag(os.O_RDONLY))
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return fmt.Errorf("its folder cannot be locked against other commands: %w", err)
	}
	defer lock.Close()

	doc, err := readForEdit(path)
	if err != nil {
		return err
	}
	if err := change(doc); err != nil {
		return err
	}
	text, err := encodeYAML(&doc.tree)
	if err != nil {
		return err
	}
	return replace(path, text)
}

// readForEdit takes a file that is missing or empty as one with no caller yet.
func readForEdit(path string) (*document, error) {
	text, err := Read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if strings.ContainsRune(text, utf8.RuneError) {
		return nil, errors.New("it is not UTF-8, and would be garbled: save it as UTF-8")
	}
	doc, err := parseDocument(text)
	if errors.Is(err, errEmpty) {
		return parseDocument(strings.TrimSpace(text + "\n" + EmptyFile))
	}
	return doc, err
}

func replace(path, text string) error {
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)),
		renameio.WithStaticPermissions(0o600), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer pending.Cleanup() //nolint:errcheck // it only removes what a failure left
	if err := inheritOwner(pending.File, path); err != nil {
		return fmt.Errorf("its owner and group cannot be kept: run the command as its owner, or with sudo: %w", err)
	}
	if _, err := pending.WriteString(text); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}

// inheritOwner gives next the owner of the file at path, or of its folder if there is no
// file yet. After a command under sudo, a file of root's would be closed to the bridge.
func inheritOwner(next *os.File, path string) error {
	var old unix.Stat_t
	if unix.Stat(path, &old) == nil {
		group := int(old.Gid)
		if old.Mode&0o040 == 0 {
			group = -1 // it grants nothing, and the owner may not be in it
		}
		return next.Chown(int(old.Uid), group)
	}
	if unix.Stat(filepath.Dir(path), &old) == nil {
		_ = next.Chown(int(old.Uid), -1) // only root can give a file away
	}
	return nil
}
