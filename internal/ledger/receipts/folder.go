package receipts

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

const lockFile = "lock"

// A folder is the journal on the disk. One goroutine uses it at a time.
type folder struct {
	dir   string
	hooks Hooks
	lock  *flock.Flock
	key   ed25519.PrivateKey
	head  Head

	opened bool          // at least once
	file   *os.File      // the newest month's
	seen   []fs.FileInfo // the files as this process left them, the month's first; nil if opening failed
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) thisMonth() string { return f.path(time.Now().UTC().Format(monthLayout)) }

// prepare opens the folder, and opens it again if a month has begun or someone else has changed its files.
func (f *folder) prepare() error {
	changed := f.seen == nil || slices.ContainsFunc(f.seen, func(seen fs.FileInfo) bool {
		found, err := os.Stat(f.path(seen.Name()))
		if err != nil || !os.SameFile(found, seen) || found.Size() != seen.Size() {
			return true
		}
		return seen.Name() == privateKeyFile && !found.ModTime().Equal(seen.ModTime()) // every key has the same size
	})
	if !changed && f.file.Name() >= f.thisMonth() {
		return nil
	}
	f.seen = nil
	// The public key follows findHead, so that a wrong key, which that refuses, replaces nothing.
	for _, step := range []func() error{f.takeLock, f.storeKey, f.findHead, f.storePublicKey, f.noteFiles} {
		if err := step(); err != nil {
			return err
		}
	}
	if changed && f.opened {
		f.hooks.Mended("opened " + f.dir + " again, as files in it were removed or changed")
	}
	f.opened = true
	return nil
}

func (f *folder) takeLock() error {
	if err := cmp.Or(f.lock.Close(), os.MkdirAll(f.dir, 0o700)); err != nil {
		return err
	}
	locked, err := f.lock.TryLock()
	if err == nil && !locked {
		return fmt.Errorf("the state folder %s is in use by another bridge: stop that one, or give each its own STATE_DIR", f.dir)
	}
	return err
}

func (f *folder) noteFiles() error {
	var seen []fs.FileInfo
	for _, name := range []string{filepath.Base(f.file.Name()), lockFile, privateKeyFile, PublicKeyFile} {
		info, err := os.Stat(f.path(name))
		if err != nil {
			return err
		}
		seen = append(seen, info)
	}
	f.seen = seen
	return nil
}

// findHead reads the last record, and opens the file that the next one goes to.
func (f *folder) findHead() error {
	paths, err := monthFiles(f.dir)
	var last line
	for last = range f.recordsBackward(paths) {
		break
	}
	if err := cmp.Or(err, last.err); err != nil {
		return err
	}
	// The head never moves back, so records that are removed from a running bridge leave a gap that Verify finds.
	if last.Seq >= f.head.Seq {
		f.head = Head{last.Seq, last.hash}
	}
	next := f.thisMonth()
	if len(paths) > 0 {
		newest := slices.Max(paths)
		if err := f.mendTail(newest, last); err != nil {
			return err
		}
		next = max(next, newest) // a clock that is set back must not reopen an earlier month
	}
	return cmp.Or(f.openFile(next), syncFolder(f.dir))
}

// recordsBackward streams the records newest first, passing over a damaged tail. Each
// is vouched for by the hash in the one after it, or else by its signature.
func (f *folder) recordsBackward(paths []string) iter.Seq[line] {
	return func(yield func(line) bool) {
		var next record
		for l := range readFiles(slices.Backward(paths), readBackward) {
			inTail := next.Seq == 0 && l.path == slices.Max(paths)
			if inTail && errors.Is(l.err, ErrNotReceipt) {
				continue
			}
			l.hash = hashOf(l.text)
			if l.err == nil && l.hash != next.Prev && !signedBy(l.text, f.key.Public().(ed25519.PublicKey)) {
				l.err = errSignature
			}
			if l.err != nil {
				l.err = fmt.Errorf("%s has a bad record near its end (%w), which `aipi-bridge receipts verify` names: "+startAfresh, l.path, l.err)
			}
			if !yield(l) {
				return
			}
			next = l.record
		}
	}
}

// mendTail sets aside whatever follows the last record in the newest file, as a crash or
// a power cut can leave it, and ends that record with a newline.
func (f *folder) mendTail(newest string, last line) error {
	if last.path != newest {
		last.end = 0
	}
	if err := f.openFile(newest); err != nil {
		return err
	}
	size, _ := f.file.Seek(0, io.SeekEnd) // the file is open
	if size < last.end {
		return f.write([]byte("\n"))
	}
	damage, err := io.ReadAll(io.NewSectionReader(f.file, last.end, size-last.end))
	if err != nil || len(trim(damage)) == 0 {
		return err
	}
	aside := newest + time.Now().UTC().Format(".damaged-20060102T150405.000000Z")
	if err := writeFile(aside, damage, 0o600); err != nil {
		return err
	}
	f.hooks.Mended("set the damaged end of the journal aside as " + filepath.Base(aside))
	return cmp.Or(f.file.Truncate(last.end), f.file.Sync())
}

func (f *folder) openFile(path string) (err error) {
	_ = f.file.Close() // all that it holds has been flushed
	f.file, err = os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	return err
}

func (f *folder) write(text []byte) error {
	_, err := f.file.Write(text)
	return cmp.Or(err, f.file.Sync())
}

// append signs the record and returns once it is on the disk. The folder must be prepared.
func (f *folder) append(r record) error {
	r.Version = formatVersion
	r.Seq = f.head.Seq + 1
	r.Prev = f.head.Hash
	text := r.sign(f.key)
	if err := f.write(append(text, '\n')); err != nil {
		return errors.Join(err, f.file.Truncate(f.seen[0].Size()))
	}
	f.head = Head{r.Seq, hashOf(text)}
	if info, err := f.file.Stat(); err == nil {
		f.seen[0] = info
	}
	return nil
}

// probe finds out whether a few receipts would fit. It writes blank lines, which no reader minds.
func (f *folder) probe() error {
	return cmp.Or(f.write(bytes.Repeat([]byte("\n"), 2<<10)), f.file.Truncate(f.seen[0].Size()))
}

func (f *folder) close() error {
	_ = f.file.Close() // all that it holds has been flushed
	return f.lock.Close()
}
