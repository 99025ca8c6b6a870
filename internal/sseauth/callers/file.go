package callers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"aipibridge/internal/access"
)

const (
	maxFileBytes = 4 << 20
	lockTimeout  = 30 * time.Second
)

var errTooLarge = errors.New("the file may hold at most 4 MiB")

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
func Read(path string) ([]byte, error) {
	// Opening a pipe would wait for a writer.
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("%w: check the path, or create the file with `aipi-bridge token new NAME`", errors.Unwrap(err))
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if access.OpenToOthers(file, 0o022) {
		return nil, errors.New("other users can change it, and so let themselves in: run `chmod go-w` on it")
	}
	text, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(text) > maxFileBytes {
		return nil, errTooLarge
	}
	return text, err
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
	text, err := doc.encode()
	if err != nil {
		return err
	}
	return replace(path, text)
}

// replace keeps the file's mode and owner. After a command under sudo, a file of
// root's would be closed to the bridge.
func replace(path string, text []byte) error {
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)),
		renameio.WithStaticPermissions(0o600), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer pending.Cleanup() //nolint:errcheck // it only removes what a failure left
	if old, err := os.Stat(path); err == nil {
		owner := old.Sys().(*syscall.Stat_t)
		group := int(owner.Gid)
		if old.Mode()&0o040 == 0 {
			group = -1 // it grants nothing, and the owner may not be in it
		}
		if err := pending.Chown(int(owner.Uid), group); err != nil {
			return fmt.Errorf("its owner and group cannot be kept: run the command as its owner, or with sudo: %w", err)
		}
	}
	if _, err := pending.Write(text); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}
