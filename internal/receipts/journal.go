package receipts

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"
)

// maxBatch bounds the receipts that share one fsync.
const maxBatch = 256

// Journal appends receipts to a folder that this process holds.
type Journal struct {
	dir       string
	lock      *flock.Flock
	key       ed25519.PrivateKey
	digestKey []byte

	queue     chan request
	closeOnce sync.Once
	closing   chan struct{}
	closed    chan struct{}
	closeErr  error

	// The rest belongs to run.
	head  Head
	path  string       // the newest file
	owed  []record     // outcomes that the disk has not taken yet
	undo  func() error // removes what a failed write left behind
	store func(*os.File, []byte) error
}

type request struct {
	record record
	stored chan error
}

// Digest names a write without telling what it says, even to someone who can guess it.
func (j *Journal) Digest(write []byte) string {
	mac := hmac.New(sha256.New, j.digestKey)
	mac.Write(write)
	return hex.EncodeToString(mac.Sum(nil))
}

// Append returns nil once the receipt is on the disk. After an error, a Sending
// receipt is dropped, since its write must not be sent; an outcome, which is a
// fact already, is kept and goes first when the disk takes receipts again.
func (j *Journal) Append(receipt Receipt) error {
	// One receipt that cannot be read back must not fail the others in its batch.
	if text, err := json.Marshal(receipt); err != nil {
		return err
	} else if len(text) > maxLineBytes/2 {
		return errLongLine
	}
	r := request{record{Time: time.Now().UTC().Truncate(time.Microsecond), Receipt: receipt}, make(chan error, 1)}
	select {
	case j.queue <- r:
		return <-r.stored
	case <-j.closing:
		return fs.ErrClosed
	}
}

// Close stores what is owed and gives up the folder.
func (j *Journal) Close() error {
	j.closeOnce.Do(func() { close(j.closing) })
	<-j.closed
	return j.closeErr
}

func (j *Journal) run() {
	defer close(j.closed)
	for {
		select {
		case first := <-j.queue:
			batch := j.gather(first)
			for _, r := range batch {
				j.owed = append(j.owed, r.record)
			}
			err := j.flush()
			for _, r := range batch {
				r.stored <- err
			}
		case <-j.closing:
			j.closeErr = errors.Join(j.flush(), j.lock.Close())
			return
		}
	}
}

// gather takes the requests that arrived during the last fsync, and those that are about to.
func (j *Journal) gather(first request) []request {
	runtime.Gosched()
	batch := []request{first}
	for len(batch) < maxBatch {
		select {
		case r := <-j.queue:
			batch = append(batch, r)
		default:
			return batch
		}
	}
	return batch
}

func (j *Journal) flush() error {
	err := j.undoFailure()
	if err == nil && len(j.owed) > 0 {
		err = j.write(j.owed)
	}
	if err != nil {
		j.owed = slices.DeleteFunc(j.owed, func(r record) bool { return r.Event == Sending })
		return err
	}
	j.owed = nil
	return nil
}

func (j *Journal) write(records []record) error {
	head := j.head
	var lines []byte
	for _, r := range records {
		line, err := head.extend(r, j.key)
		if err != nil {
			return err
		}
		lines = append(append(lines, line...), '\n')
	}
	// A clock that is set back must not reopen an earlier month.
	j.path = max(j.path, filepath.Join(j.dir, records[len(records)-1].Time.Format(monthLayout)))
	if err := j.appendLines(j.path, lines); err != nil {
		return errors.Join(err, j.undoFailure())
	}
	j.head = head
	return nil
}

// appendLines opens the file anew each time, so that receipts never go to one
// that has been deleted.
func (j *Journal) appendLines(path string, lines []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := sizeOf(file)
	if err == nil && size == 0 {
		err = syncFolder(j.dir)
	}
	if err != nil {
		return err
	}
	if err = j.store(file, lines); err != nil {
		j.undo = func() error { return os.Truncate(path, size) }
	}
	return err
}

func (j *Journal) undoFailure() error {
	if j.undo == nil {
		return nil
	}
	if err := j.undo(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("removing an unfinished receipt: %w", err)
	}
	j.undo = nil
	return nil
}

func writeAndSync(file *os.File, text []byte) error {
	if _, err := file.Write(text); err != nil {
		return err
	}
	return file.Sync()
}
