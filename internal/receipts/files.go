package receipts

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"time"
)

// monthLayout names a month's file, so that names sort in the chain's order.
const monthLayout = "receipts-2006-01.jsonl"

// maxTornBytes bounds an unfinished line: a power cut can leave a whole batch as zeros.
const maxTornBytes = maxBatch * maxLineBytes

const startAfresh = "move the receipts* files to another folder to begin a new journal"

// monthFiles returns the paths of a journal's files, oldest first.
func monthFiles(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var paths []string
	for _, entry := range entries {
		if _, err := time.Parse(monthLayout, entry.Name()); err == nil {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, err
}

func syncFolder(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

func unwritable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the state folder cannot be written (%w): give the bridge's user room and permission there, or set STATE_DIR to another folder", err)
}

var errLongLine = errors.New("a line is too long to be a receipt")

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
