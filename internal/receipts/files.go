package receipts

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/google/renameio/v2"
)

// A month's file is named so that names sort in the chain's order. One that goes on
// from an archived file of the same month has its first record's number too.
const monthLayout = "receipts-2006-01.jsonl"

var monthFile = regexp.MustCompile(`^(receipts-\d{4}-\d\d)(_\d{12})?\.jsonl$`)

// sequel names the file that follows an archived one, and can be put beside it.
func sequel(archived string, first uint64) string {
	return monthFile.ReplaceAllString(archived, fmt.Sprintf("${1}_%012d.jsonl", first))
}

// maxTornBytes bounds an unfinished line: a power cut can leave a whole batch as zeros.
const maxTornBytes = 4 << 20

const startAfresh = "move the receipts* files to another folder to begin a new journal"

// monthFiles returns the paths of a journal's files, oldest first.
func monthFiles(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var paths []string
	for _, entry := range entries {
		if monthFile.MatchString(entry.Name()) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, err
}

func missing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// writeFile makes a file that is either whole or absent, also after a crash.
func writeFile(path string, content io.Reader, mode fs.FileMode) error {
	dir := filepath.Dir(path)
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir), renameio.WithPermissions(mode))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // it fails only after a failure that is returned
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	return cmp.Or(file.CloseAtomicallyReplace(), syncFolder(dir))
}

// damagedSuffix is in the name of everything that has been set aside.
const damagedSuffix = ".damaged-"

func damagedPath(path string) string {
	return path + damagedSuffix + time.Now().UTC().Format("20060102T150405.000000Z")
}

func writeAndSync(file *os.File, text []byte) error {
	if _, err := file.Write(text); err != nil {
		return err
	}
	return file.Sync()
}

func syncFolder(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

var errLongLine = errors.New("a line is too long to be a receipt")

// linesForward yields a file's lines, each with its newline if it has one.
func linesForward(path string) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		file, err := os.Open(path)
		if err != nil {
			yield(nil, err)
			return
		}
		defer file.Close()
		for lines := bufio.NewReaderSize(file, maxTornBytes); ; {
			line, err := lines.ReadSlice('\n')
			switch {
			case errors.Is(err, io.EOF):
				yield(line, nil)
				return
			case errors.Is(err, bufio.ErrBufferFull):
				err = errLongLine
			}
			if !yield(line, err) || err != nil {
				return
			}
		}
	}
}

// linesBackward yields a file's lines from its end, at a cost that depends only
// on how many are taken. The first is whatever follows the last newline.
func linesBackward(path string) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		file, err := os.Open(path)
		if err != nil {
			yield(nil, err)
			return
		}
		defer file.Close()
		unread, err := sizeOf(file)
		var text []byte
		for err == nil {
			newline := bytes.LastIndexByte(text, '\n')
			switch {
			case newline >= 0 || unread == 0:
				if !yield(text[newline+1:], nil) || newline < 0 {
					return
				}
				text = text[:newline]
			case len(text) > maxTornBytes:
				err = errLongLine
			default:
				chunk := make([]byte, min(unread, int64(max(maxLineBytes, len(text)))))
				unread -= int64(len(chunk))
				_, err = file.ReadAt(chunk, unread)
				text = append(chunk, text...)
			}
		}
		yield(nil, err)
	}
}

func sizeOf(file *os.File) (int64, error) {
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}
