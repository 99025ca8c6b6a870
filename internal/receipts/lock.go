package receipts

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// folderLock keeps other bridges out of the state folder. It locks the folder itself,
// which no deleted file undoes, and a file in it, since NFS cannot lock a folder.
type folderLock struct {
	dir          string
	folder, file *flock.Flock
	locked       fs.FileInfo // of file; nil while the lock is not held
}

func newFolderLock(dir string) *folderLock {
	return &folderLock{dir: dir, folder: flock.New(dir, flock.SetFlag(os.O_RDONLY)), file: flock.New(filepath.Join(dir, "lock"))}
}

// held reports whether the file that was locked is still the one that others would find.
func (l *folderLock) held() bool { return isAt(l.file.Path(), l.locked) }

// take makes the folder if need be, and locks it.
func (l *folderLock) take() error {
	l.locked = nil
	if err := cmp.Or(l.file.Close(), os.MkdirAll(l.dir, 0o700)); err != nil {
		return err
	}
	if locked, err := l.folder.Stat(); err != nil || !isAt(l.dir, locked) {
		_ = l.folder.Close() // that folder is gone
	}
	inUse := fmt.Errorf("the state folder %s is in use by another bridge: stop that one, or give each its own STATE_DIR", l.dir)
	if got, err := l.folder.TryLock(); err == nil && !got {
		return inUse
	}
	got, err := l.file.TryLock()
	switch {
	case err != nil:
		return err
	case !got:
		return inUse
	}
	l.locked, err = l.file.Stat()
	return err
}

func (l *folderLock) release() error { return errors.Join(l.file.Close(), l.folder.Close()) }

func isAt(path string, file fs.FileInfo) bool {
	found, err := os.Stat(path)
	return err == nil && os.SameFile(found, file)
}
