package receipts

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"golang.org/x/sys/unix"

	"aipibridge/internal/telemetry"
)

// headFile says where the chain ends, for when every month's file has been archived.
const headFile = "receipts.head"

// folder is the journal on the disk. One goroutine uses it at a time.
type folder struct {
	dir      string
	lock     *folderLock
	key      ed25519.PrivateKey
	recorder *telemetry.Recorder
	store    func(*os.File, []byte) error

	running bool // it has been whole once, so what is missing has been removed
	whole   bool // the last mend succeeded
	end     chainEnd
	name    string      // of the newest file, which may not exist yet
	file    *os.File    // that file, kept open so that it can be restored
	opened  fs.FileInfo // of file
	size    int64
}

// chainEnd is the last record, and the name of the file that holds it.
type chainEnd struct {
	Head
	File string `json:"file"`
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

// append signs the records and returns once they are on the disk.
func (f *folder) append(records []record) error {
	if !f.whole || !f.lock.held() || !f.fileUntouched() {
		if err := f.mend(); err != nil {
			return err
		}
	}
	head := f.end.Head
	var lines []byte
	for _, r := range records {
		line, err := head.extend(r, f.key)
		if err != nil {
			return err
		}
		lines = append(append(lines, line...), '\n')
	}
	// A clock that is set back must not reopen an earlier month.
	if name := max(f.name, records[len(records)-1].Time.Format(monthLayout)); f.file == nil || name != f.name {
		if err := cmp.Or(f.open(name, os.O_CREATE), syncFolder(f.dir)); err != nil {
			return err
		}
	}
	if err := f.store(f.file, lines); err != nil {
		return errors.Join(err, f.file.Truncate(f.size))
	}
	f.size += int64(len(lines))
	f.end = chainEnd{head, f.name}
	_ = f.saveEnd() // the records are stored, and the next batch tries again
	return nil
}

func (f *folder) open(name string, flag int) error {
	f.closeFile()
	file, err := os.OpenFile(f.path(name), os.O_RDWR|os.O_APPEND|flag, 0o600)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	f.name, f.file, f.opened, f.size = name, file, info, info.Size()
	return nil
}

func (f *folder) closeFile() {
	if f.file != nil {
		_ = f.file.Close() // all that it holds has been flushed
		f.file = nil
	}
}

// fileUntouched reports whether nobody else has removed or changed the newest file.
func (f *folder) fileUntouched() bool {
	if f.file == nil {
		return true
	}
	found, err := os.Stat(f.path(f.name))
	return err == nil && os.SameFile(found, f.opened) && found.Size() == f.size
}

// saveEnd writes in place, which needs no room on the disk. It is not flushed,
// since a start prefers what the months' files say.
func (f *folder) saveEnd() error {
	file, err := os.OpenFile(f.path(headFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "%-159s\n", fmt.Sprintf(`{"seq":%d,"hash":%q,"file":%q}`, f.end.Seq, f.end.Hash, f.end.File))
	return errors.Join(err, file.Close())
}

// savedEnd returns what saveEnd wrote, if it can be read.
func (f *folder) savedEnd() (end chainEnd) {
	text, err := os.ReadFile(f.path(headFile))
	if err != nil || json.Unmarshal(bytes.TrimSpace(trim(text)), &end) != nil || !monthFile.MatchString(end.File) {
		return chainEnd{}
	}
	return end
}

// seemsWritable asks without writing, so that an idle bridge lets the disk sleep.
func (f *folder) seemsWritable() bool {
	var disk unix.Statfs_t
	return unix.Access(f.dir, unix.W_OK) == nil && unix.Statfs(f.dir, &disk) == nil && disk.Bavail > 1
}

// probe writes as much as a few receipts, as far into a file as the next would go.
func (f *folder) probe() error {
	file, err := os.CreateTemp(f.dir, ".probe-")
	if err != nil {
		return err
	}
	defer file.Close()
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	if _, err := file.Seek(f.size, 0); err != nil {
		return err
	}
	return f.store(file, make([]byte, 2<<10))
}

func (f *folder) close() error {
	f.closeFile()
	return f.lock.release()
}
