package receipts

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"regexp"

	"github.com/google/renameio/v2"
)

// A month's file is named so that names sort in the chain's order. An earlier release
// could add a record's number to the name.
const monthLayout = "receipts-2006-01.jsonl"

var monthFile = regexp.MustCompile(`^receipts-\d{4}-\d\d(_\d{12})?\.jsonl$`)

// monthFiles returns the paths of a journal's files, oldest first.
func monthFiles(dir string) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if monthFile.MatchString(entry.Name()) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, err
}

// A line is one that is not blank: a record, or else an error that says why it is none.
type line struct {
	record
	err  error
	text []byte
	path string

	number     int    // in its file; set by readForward
	unfinished bool   // no newline follows it; set by readForward
	hash       string // set by recordsBackward
	end        int64  // the offset just after its newline; set by readBackward
}

// readFiles streams the lines of the files, each read by readForward or readBackward.
func readFiles(paths iter.Seq2[int, string], read func(path string, yield func(line) bool) (more bool)) iter.Seq[line] {
	return func(yield func(line) bool) {
		for _, path := range paths {
			if !read(path, yield) {
				return
			}
		}
	}
}

// readForward yields a file's lines. A line's text lasts until the next is read.
func readForward(path string, yield func(line) bool) (more bool) {
	file, err := os.Open(path)
	defer file.Close() //nolint:staticcheck // a nil file can be closed
	const longestLine = 1 << 20
	reader := bufio.NewReaderSize(file, longestLine)
	for number := 1; err == nil; number++ {
		var text []byte
		text, err = reader.ReadSlice('\n')
		l := parse(path, text)
		l.number = number
		l.unfinished = errors.Is(err, io.EOF)
		if len(l.text) > 0 && !yield(l) {
			return false
		}
	}
	return errors.Is(err, io.EOF) || yield(line{path: path, err: err})
}

// readBackward yields a file's lines newest first, at a cost that depends only on how many are taken.
func readBackward(path string, yield func(line) bool) (more bool) {
	file, err := os.Open(path)
	defer file.Close()                    //nolint:staticcheck // a nil file can be closed
	unread, _ := file.Seek(0, io.SeekEnd) // it fails only if Open has
	var text []byte
	for err == nil {
		newline := bytes.LastIndexByte(text, '\n')
		if newline < 0 && unread > 0 {
			chunk := make([]byte, min(unread, int64(16<<10+len(text))))
			unread -= int64(len(chunk))
			_, err = file.ReadAt(chunk, unread)
			text = append(chunk, text...)
			continue
		}
		l := parse(path, text[newline+1:])
		l.end = unread + int64(len(text)) + 1
		if len(l.text) > 0 && !yield(l) {
			return false
		}
		if newline < 0 {
			return true
		}
		text = text[:newline]
	}
	return yield(line{path: path, err: err})
}

func missing(path string) bool {
	_, err := os.Stat(path)
	return err != nil
}

// writeFile makes a file that is either whole or absent, also after a crash.
func writeFile(path string, content []byte, mode fs.FileMode) error {
	dir := filepath.Dir(path)
	return cmp.Or(renameio.WriteFile(path, content, mode, renameio.WithTempDir(dir)), syncFolder(dir))
}

func syncFolder(dir string) error {
	folder, err := os.Open(dir)
	return cmp.Or(err, folder.Sync(), folder.Close())
}
