package receipts

import (
	"context"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"

	"aipibridge/internal/telemetry"
)

const (
	checkInterval = time.Second     // how often the folder is looked over
	stuckAfter    = 5 * time.Second // how long the disk may take before writes are refused
	closeTimeout  = 2 * time.Second
)

var errStuck = errors.New("the disk that holds the state folder does not answer")

// Journal appends receipts to a folder that this process holds.
type Journal struct {
	dir       string
	publicKey ed25519.PublicKey
	digestKey []byte
	recorder  *telemetry.Recorder

	mu      sync.Mutex
	next    *batch // the receipts that wait for the disk
	refusal error  // why none is taken: the disk is stuck, or the journal closed

	wake     chan struct{}
	done     chan struct{}
	closeErr error

	// The rest belongs to run.
	folder *folder
	owed   []record // outcomes that the disk has not taken yet
	failed bool
}

// A batch is the receipts that share one fsync.
type batch struct {
	records []record
	stored  chan struct{}
	err     error
}

// Open takes the folder for this process, and goes on with the chain in it or begins one.
// On a full disk it returns a journal that refuses receipts until there is room.
func Open(dir string, recorder *telemetry.Recorder) (*Journal, error) {
	f := &folder{dir: dir, lock: newFolderLock(dir), recorder: recorder, store: writeAndSync}
	j := &Journal{dir: dir, recorder: recorder, wake: make(chan struct{}, 1), done: make(chan struct{}), folder: f}
	if err := j.start(); err != nil {
		return nil, errors.Join(explain(err), f.close())
	}
	go j.run()
	return j, nil
}

func (j *Journal) start() (err error) {
	f := j.folder
	if err := f.lock.take(); err != nil && !diskFull(err) {
		return err
	}
	if f.key, err = signingKey(j.dir); err != nil {
		return err
	}
	j.publicKey = publicKey(f.key)
	if j.digestKey, err = hkdf.Key(sha256.New, f.key.Seed(), nil, "aipi-bridge receipts digest v1", sha256.Size); err != nil {
		return err
	}
	j.failed = true // until a probe shows otherwise
	if err = j.check(); err != nil && !diskFull(err) {
		return err
	}
	j.report(err)
	return nil
}

func diskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

// explain adds the remedy to an error of the file system's.
func explain(err error) error {
	switch err.(type) { //nolint:errorlint // one that is wrapped has its remedy already
	case *fs.PathError, *os.LinkError:
		return fmt.Errorf("the state folder cannot be written (%w): give the bridge's user room and permission there, or set STATE_DIR to another folder", err)
	}
	return err
}

// Digest names a write without telling what it says, even to someone who can guess it.
func (j *Journal) Digest(write []byte) string {
	mac := hmac.New(sha256.New, j.digestKey)
	mac.Write(write)
	return hex.EncodeToString(mac.Sum(nil))
}

// Append returns nil once the receipt is on the disk. If the disk fails, a Sending
// receipt is dropped, since its write must not be sent; any other is a fact already,
// and goes first when the disk takes receipts again. When ctx ends, Append stops
// waiting, and the receipt is still stored.
func (j *Journal) Append(ctx context.Context, receipt Receipt) error {
	// One receipt that cannot be read back must not fail the others in its batch.
	if text, err := json.Marshal(receipt); err != nil {
		return err
	} else if len(text) > maxLineBytes/2 {
		return errLongLine
	}
	b, err := j.enqueue(record{Time: time.Now().UTC().Truncate(time.Microsecond), Receipt: receipt})
	if err != nil {
		return err
	}
	select {
	case <-b.stored:
		return b.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (j *Journal) enqueue(r record) (*batch, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.refusal != nil && r.Event == Sending {
		return nil, j.refusal
	}
	if j.next == nil {
		j.next = &batch{stored: make(chan struct{})}
		j.signal()
	}
	j.next.records = append(j.next.records, r)
	return j.next, j.refusal
}

func (j *Journal) signal() {
	select {
	case j.wake <- struct{}{}:
	default:
	}
}

// Close stores what is owed and gives up the folder. It does not wait long for a stuck disk.
func (j *Journal) Close() error {
	j.mu.Lock()
	j.refusal = fs.ErrClosed
	j.mu.Unlock()
	j.signal()
	select {
	case <-j.done:
		return j.closeErr
	case <-time.After(closeTimeout):
		return errStuck
	}
}

func (j *Journal) run() {
	defer close(j.done)
	ticker := time.NewTicker(checkInterval)
	defer ticker.Stop()
	for closed := false; !closed; {
		due := false
		select {
		case <-j.wake:
			// Letting the writes that are about to arrive share the fsync saves a tenth of a create's CPU.
			runtime.Gosched()
		case <-ticker.C:
			due = true
		}
		j.mu.Lock()
		b := j.next
		j.next, closed = nil, errors.Is(j.refusal, fs.ErrClosed)
		j.mu.Unlock()

		if b != nil {
			j.owed = append(j.owed, b.records...)
			b.err = j.attempt(j.flush)
			close(b.stored)
		}
		if due || closed {
			j.closeErr = j.attempt(j.check)
		}
	}
	if len(j.owed) == 0 {
		j.closeErr = nil // a failure that lost nothing
	}
	j.closeErr = errors.Join(j.closeErr, j.folder.close())
}

// attempt takes a step on the disk and reports how it went. While the step is
// overdue, new writes are refused.
func (j *Journal) attempt(step func() error) error {
	finished := false
	overdue := time.AfterFunc(stuckAfter, func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		if !finished && j.refusal == nil {
			j.refusal = errStuck
			j.recorder.PartState(telemetry.Journal, errStuck)
		}
	})
	err := step()
	if !overdue.Stop() {
		j.mu.Lock()
		if finished = true; errors.Is(j.refusal, errStuck) {
			j.refusal = nil
		}
		j.mu.Unlock()
	}
	if err != nil {
		j.owed = slices.DeleteFunc(j.owed, func(r record) bool { return r.Event == Sending })
	}
	j.report(err)
	return err
}

func (j *Journal) flush() error {
	if err := j.folder.append(j.owed); err != nil {
		return err
	}
	j.owed = nil
	return nil
}

// check mends the folder, stores what is owed, and finds out whether a write could succeed.
func (j *Journal) check() error {
	switch err := j.folder.mend(); {
	case err != nil:
		return err
	case len(j.owed) > 0:
		return j.flush()
	case j.failed || !j.folder.seemsWritable():
		return j.folder.probe()
	}
	return nil
}

func (j *Journal) report(err error) {
	j.failed = err != nil
	j.recorder.PartState(telemetry.Journal, err)
}
