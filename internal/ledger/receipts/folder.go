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
	"math"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"
)

const (
	lockFile = "lock"
	// headFile says where the chain ends, for when every month's file has been archived.
	headFile = "receipts.head"
)

// A folder is the journal on the disk. One goroutine uses it at a time.
type folder struct {
	dir   string
	hooks Hooks
	lock  *flock.Flock
	key   ed25519.PrivateKey
	end   chainEnd

	running bool          // it has been open once, so end is what this process knows
	file    *os.File      // the newest month's, kept open so that it can be restored
	seen    []fs.FileInfo // of the files as this process left them, the month's first; nil if open failed
}

// chainEnd is the last record, and the name of the file that holds it.
type chainEnd struct {
	Head
	File string `json:"file"`
}

// newFolder reads the key, or makes one for a journal that has no records. It writes nothing.
func newFolder(dir string, hooks Hooks) (f *folder, err error) {
	f = &folder{dir: dir, hooks: hooks, lock: flock.New(filepath.Join(dir, lockFile))}
	f.key, err = f.storedKey()
	switch paths, _ := monthFiles(dir); {
	case err != nil:
	case f.key != nil:
		saved, _ := os.ReadFile(f.path(headFile))
		_ = json.Unmarshal(trim(saved), &f.end) // without it, the months' files say where the chain ends
	case len(paths) > 0:
		err = fmt.Errorf("%s is missing: "+startAfresh, f.path(privateKeyFile))
	default:
		_, f.key, err = ed25519.GenerateKey(nil)
	}
	return f, err
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) thisMonth() string { return f.path(time.Now().UTC().Format(monthLayout)) }

// prepare opens the folder again if a month has begun, or someone else has touched its files.
func (f *folder) prepare() error {
	touched := f.seen == nil || slices.ContainsFunc(f.seen, func(seen fs.FileInfo) bool {
		found, err := os.Stat(f.path(seen.Name()))
		return err != nil || !os.SameFile(found, seen) || found.Size() != seen.Size()
	})
	if !touched && f.file.Name() >= f.thisMonth() {
		return nil
	}
	f.seen = nil
	// The public key is last, so that a wrong key that findEnd refuses replaces nothing.
	for _, step := range []func() error{f.takeLock, f.storeKey, f.restoreMonth, f.findEnd, f.saveEnd, f.storePublicKey, f.noteFiles} {
		if err := step(); err != nil {
			return err
		}
	}
	if touched && f.running {
		f.hooks.Mended("opened " + f.dir + " again, as files in it were removed or changed")
	}
	f.running = true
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
	for _, name := range []string{filepath.Base(f.file.Name()), lockFile, privateKeyFile, PublicKeyFile, headFile} {
		info, err := os.Stat(f.path(name))
		if err != nil {
			return err
		}
		seen = append(seen, info)
	}
	f.seen = seen
	return nil
}

// restoreMonth puts the open file back if it was deleted. One that was moved has been archived.
func (f *folder) restoreMonth() error {
	info, _ := f.file.Stat() // nil before the first file is open
	if info == nil || info.Sys().(*syscall.Stat_t).Nlink > 0 || !missing(f.file.Name()) {
		return nil
	}
	content, err := f.readFrom(0)
	if err != nil {
		return err
	}
	return writeFile(f.file.Name(), content, 0o600)
}

// findEnd reads where the chain ends, and opens the file that the next record goes to.
func (f *folder) findEnd() error {
	paths, err := monthFiles(f.dir)
	var last line
	for last = range f.recordsBackward(paths) {
		break
	}
	if err := cmp.Or(err, last.err); err != nil {
		return err
	}
	next := f.thisMonth()
	if len(paths) > 0 {
		next = max(next, slices.Max(paths)) // a clock that is set back must not reopen an earlier month
		if err := f.mendTail(slices.Max(paths), last); err != nil {
			return err
		}
	}
	switch shortened := f.end.Seq > last.Seq; {
	case shortened && missing(f.path(f.end.File)):
		f.hooks.Mended(fmt.Sprintf("%s is gone, so the journal goes on from its last record, number %d; verify it together with the archive", f.end.File, f.end.Seq))
		next = max(next, f.path(monthFile.ReplaceAllString(f.end.File, fmt.Sprintf("${1}_%012d.jsonl", f.end.Seq+1))))
	case shortened && f.running:
		// Going on from the shortened file would hide what was done to it.
		f.hooks.Log.Error("receipts were removed from the journal", "file", f.end.File, "from", last.Seq+1, "to", f.end.Seq)
	default:
		f.end = chainEnd{Head{last.Seq, last.hash}, filepath.Base(last.path)}
	}
	return cmp.Or(f.openFile(next), syncFolder(f.dir))
}

// recordsBackward streams the records newest first, passing over a damaged tail. Each
// is vouched for by the hash in the one after it, or else by its signature.
func (f *folder) recordsBackward(paths []string) iter.Seq[line] {
	return func(yield func(line) bool) {
		var next record
		for l := range readBackward(paths) {
			if errors.Is(l.err, ErrNotReceipt) && next.Seq == 0 && l.path == slices.Max(paths) {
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
	err := f.openFile(newest)
	size, _ := f.file.Seek(0, io.SeekEnd)
	damage, readErr := f.readFrom(last.end)
	switch err := cmp.Or(err, readErr); {
	case err != nil:
		return err
	case size < last.end:
		return f.write([]byte("\n"))
	case len(trim(damage)) == 0:
		return nil
	}
	aside := newest + time.Now().UTC().Format(".damaged-20060102T150405.000000Z")
	if err := writeFile(aside, damage, 0o600); err != nil {
		return err
	}
	f.hooks.Mended("set the damaged end of the journal aside as " + filepath.Base(aside))
	return cmp.Or(f.file.Truncate(last.end), f.file.Sync())
}

func (f *folder) openFile(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		_ = f.file.Close() // all that it holds has been flushed
		f.file = file
	}
	return err
}

func (f *folder) readFrom(offset int64) ([]byte, error) {
	return io.ReadAll(io.NewSectionReader(f.file, offset, math.MaxInt64-offset))
}

func (f *folder) write(text []byte) error {
	_, err := f.file.Write(text)
	return cmp.Or(err, f.file.Sync())
}

// append signs the record and returns once it is on the disk. The folder must be prepared.
func (f *folder) append(r record) error {
	r.Version = formatVersion
	r.Seq = f.end.Seq + 1
	r.Prev = f.end.Hash
	text := r.sign(f.key)
	if err := f.write(append(text, '\n')); err != nil {
		return errors.Join(err, f.file.Truncate(f.seen[0].Size()))
	}
	f.end = chainEnd{Head{r.Seq, hashOf(text)}, f.seen[0].Name()}
	_ = f.saveEnd() // the record is stored, and the next one tries again
	if info, err := f.file.Stat(); err == nil {
		f.seen[0] = info
	}
	return nil
}

// probe finds out whether a few receipts would fit. It writes blank lines, which no reader minds.
func (f *folder) probe() error {
	return cmp.Or(f.write(bytes.Repeat([]byte("\n"), 2<<10)), f.file.Truncate(f.seen[0].Size()))
}

// saveEnd writes in place, which needs no room on the disk. It is not flushed,
// since a start prefers what the months' files say.
func (f *folder) saveEnd() error {
	file, err := os.OpenFile(f.path(headFile), os.O_WRONLY|os.O_CREATE, 0o600)
	text, _ := json.Marshal(f.end) // a number and two plain strings
	_, writeErr := fmt.Fprintf(file, "%-159s\n", text)
	return cmp.Or(err, writeErr, file.Close())
}

func (f *folder) close() error {
	_ = f.file.Close() // all that it holds has been flushed
	return f.lock.Close()
}
