package callers

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"aipibridge/internal/access"
)

const maxFileBytes = 4 << 20

// Read returns the text of the file at path, for Parse. If other users
// can change the file, the text comes with an error.
func Read(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w: `bridge token new NAME` creates the file", fs.ErrNotExist)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(text) > maxFileBytes {
		return nil, errTooLarge
	}
	if err == nil && access.OpenToOthers(file, 0o022) {
		err = errors.New("other users can change it, and so let themselves in: run `chmod go-w` on it")
	}
	return text, err
}

// A Reader reads one file again and again.
type Reader struct {
	Path string
	info fs.FileInfo // of text
	text []byte
}

// Read is like the function Read. When the process has no descriptor left, a
// file that has not changed still reads as it did.
func (r *Reader) Read() ([]byte, error) {
	info, _ := os.Stat(r.Path) // Read reports the error
	text, err := Read(r.Path)
	switch {
	case err == nil:
		r.info, r.text = info, text
	case errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE):
		if os.SameFile(info, r.info) && info.Size() == r.info.Size() && info.ModTime().Equal(r.info.ModTime()) {
			return r.text, nil
		}
	}
	return text, err
}

var errTooLarge = fmt.Errorf("the file may hold at most %d MiB", maxFileBytes>>20)

// Load reads and parses the file at path.
func Load(path string) ([]Caller, error) {
	text, err := Read(path)
	if err != nil {
		return nil, inFile(path, err)
	}
	list, err := Parse(text)
	return list, inFile(path, err)
}

func inFile(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", path, err)
}
