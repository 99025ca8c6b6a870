package receipts

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"aipibridge/internal/telemetry"
)

// mend makes the folder fit to append to, whatever has been done to it, or says why it cannot.
func (f *folder) mend() (err error) {
	reread := !f.whole || !f.lock.held() || !f.fileUntouched()
	defer func() {
		f.whole = err == nil
		f.running = f.running || f.whole
	}()
	if err := f.mendLock(); err != nil {
		return err
	}
	if err := f.mendPrivateKey(); err != nil {
		return err
	}
	if reread || !f.whole {
		if err := f.restoreFile(); err != nil {
			return err
		}
		if err := f.findEnd(); err != nil {
			return err
		}
	}
	if reread || missing(f.path(headFile)) {
		if err := f.saveEnd(); err != nil {
			return err
		}
	}
	// Only now, so that a wrong key that findEnd has refused replaces nothing.
	return f.mendPublicKey()
}

func (f *folder) mended(format string, args ...any) {
	f.recorder.Mended(telemetry.Journal, fmt.Sprintf(format, args...))
}

// restored logs a step that a first start takes too, and that is no news then.
func (f *folder) restored(what string, err error) error {
	if err == nil && f.running {
		f.mended("restored %s, which was removed or damaged", what)
	}
	return err
}

func (f *folder) mendLock() error {
	if f.lock.held() {
		return nil
	}
	return f.restored("the lock on "+f.dir, f.lock.take())
}

func (f *folder) mendPrivateKey() error {
	path := f.path(privateKeyFile)
	key, err := readPrivateKey(path)
	switch {
	case err == nil && !key.Equal(f.key):
		// Another bridge has begun a journal here meanwhile, so this one goes on from that.
		f.closeFile()
		f.key, f.end, f.name, f.whole = key, chainEnd{}, "", false
		return nil
	case errors.Is(err, errNotKey):
		err = os.Rename(path, damagedPath(path))
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	default:
		return err
	}
	if err == nil {
		err = f.saveEnd() // a head that another key left must not be taken for this one's
	}
	if err != nil {
		return err
	}
	return f.restored(privateKeyFile, writePrivateKey(path, f.key))
}

func (f *folder) mendPublicKey() error {
	path := f.path(PublicKeyFile)
	if found, _ := ReadPublicKey(path); found.Equal(publicKey(f.key)) {
		return nil
	}
	return f.restored(PublicKeyFile, writePublicKey(path, publicKey(f.key)))
}

// restoreFile puts the newest file back if it was deleted. One that was moved has been archived.
func (f *folder) restoreFile() error {
	if f.file == nil || !missing(f.path(f.name)) {
		return nil
	}
	info, err := f.file.Stat()
	if err != nil || info.Sys().(*syscall.Stat_t).Nlink > 0 {
		return err
	}
	return f.restored(f.name, writeFile(f.path(f.name), io.NewSectionReader(f.file, 0, f.size), 0o600))
}

// findEnd reads where the chain ends, and opens the file that the next record goes to.
func (f *folder) findEnd() error {
	f.closeFile()
	files, err := monthFiles(f.dir)
	if err != nil {
		return err
	}
	var found chainEnd
	for last, err := range recordsBackward(files, publicKey(f.key)) {
		if err != nil {
			return err
		}
		found = chainEnd{Head{last.Seq, last.hash}, filepath.Base(last.path)}
		break
	}
	f.name, f.size = "", 0
	if len(files) > 0 {
		if err := f.open(filepath.Base(files[len(files)-1]), 0); err != nil {
			return err
		}
		if err := f.mendTail(); err != nil {
			return err
		}
	}
	switch known := cmp.Or(f.end, f.savedEnd()); {
	case known.Seq > found.Seq && missing(f.path(known.File)):
		f.mended("%s is gone, so the journal goes on from its last record, number %d; verify it together with the archive", known.File, known.Seq)
		f.closeFile()
		f.end, f.name = known, max(f.name, sequel(known.File, known.Seq+1))
	case f.end.Seq > found.Seq:
		// Going on from the shortened file would hide what was done to it.
		f.recorder.Log().Error("receipts were removed from the journal", "file", f.name, "from", found.Seq+1, "to", f.end.Seq)
	default:
		f.end = found
	}
	return nil
}

// mendTail sets aside whatever follows the newest file's last record, as a crash or a
// power cut can leave it, and ends that record with a newline.
func (f *folder) mendTail() error {
	end, damaged := f.size+1, false // as if the file ended with one more newline
	for line, err := range linesBackward(f.path(f.name)) {
		if err != nil {
			return err
		}
		if _, err := parse(lastRecord(line)); !errors.Is(err, errNotReceipt) {
			break
		}
		end, damaged = end-int64(len(line))-1, damaged || len(trim(line)) > 0
	}
	switch {
	case end > f.size:
		f.size = end
		return f.store(f.file, []byte("\n"))
	case !damaged:
		return nil
	}
	aside := damagedPath(f.path(f.name))
	if err := writeFile(aside, io.NewSectionReader(f.file, end, f.size-end), 0o600); err != nil {
		return err
	}
	f.mended("set the damaged end of %s aside as %s", f.name, filepath.Base(aside))
	f.size = end
	return cmp.Or(f.file.Truncate(end), f.file.Sync())
}
