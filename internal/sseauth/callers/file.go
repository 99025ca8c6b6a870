package callers

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

const maxFileBytes = 4 << 20

// Read returns the text of the file at path, for Parse.
func Read(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w: `bridge token new NAME` creates the file", fs.ErrNotExist)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Mode().Perm()&0o022 != 0:
		return nil, errors.New("other users can change it, and so let themselves in: run `chmod go-w` on it")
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
