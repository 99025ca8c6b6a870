package receipts

import (
	"context"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

const (
	checkInterval = time.Second     // how often the folder is checked
	stuckAfter    = 5 * time.Second // how long the disk may take before writes are refused
	closeTimeout  = 2 * time.Second
)

var errStuck = errors.New("the disk that holds the state folder does not answer")

// Hooks hear how the journal is doing. All are required.
type Hooks struct {
	State  func(err error) // after each use of the disk; nil if receipts can be stored
	Mended func(detail string)
}

// A Journal appends receipts to a folder that this process holds.
type Journal struct {
	digestKey []byte
	stuck     atomic.Bool

	inUse  chan struct{} // holds a value while the disk is in use, and guards the rest
	folder *folder
	owed   []record // outcomes that the disk has not taken yet
	sound  bool     // the last use of the disk succeeded
	closed bool
}

// Open takes the folder for this process, and goes on with the chain in it or begins one.
// On a full disk it returns a journal that refuses receipts until there is room.
func Open(dir string, hooks Hooks) (*Journal, error) {
	key, err := loadKey(dir)
	if err != nil {
		return nil, err
	}
	f := &folder{dir: dir, hooks: hooks, key: key, lock: flock.New(filepath.Join(dir, lockFile))}
	j := &Journal{folder: f, inUse: make(chan struct{}, 1)}
	j.digestKey, _ = hkdf.Key(sha256.New, key.Seed(), nil, "aipi-bridge receipts digest v1", sha256.Size) // it fails only for too long a key
	err = j.use(j.check)
	full := errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
	if err == nil || full {
		time.AfterFunc(checkInterval, j.keepChecking)
		return j, nil
	}
	switch err.(type) { //nolint:errorlint // one that is wrapped has its remedy already
	case *fs.PathError, *os.LinkError:
		err = fmt.Errorf("the state folder cannot be written (%w): give the bridge's user room and permission there, or set STATE_DIR to another folder", err)
	}
	return nil, errors.Join(err, f.close())
}

// Digest names a write without telling what it says, even to someone who can guess it.
// A nil journal stores no digest, so it needs no key.
func (j *Journal) Digest(write []byte) string {
	if j == nil {
		return hashOf(write)
	}
	mac := hmac.New(sha256.New, j.digestKey)
	mac.Write(write)
	return hex.EncodeToString(mac.Sum(nil))
}

// Append returns nil once the receipt is on the disk. If the disk fails, a Sending
// receipt is dropped, since its write must not be sent; any other is a fact already,
// and goes first when the disk takes receipts again. When ctx ends, Append stops
// waiting, and the receipt is still stored.
func (j *Journal) Append(ctx context.Context, receipt Receipt) error {
	r := record{Time: time.Now().UTC().Truncate(time.Microsecond), Receipt: receipt}
	if r.Event == Sending && j.stuck.Load() {
		return errStuck
	}
	return j.await(ctx, func() error {
		if r.Event != Sending {
			j.owed = append(j.owed, r)
			return j.flush()
		}
		if err := j.flush(); err != nil {
			return err
		}
		return j.folder.append(r)
	})
}

// Close stores what is owed and gives up the folder. It does not wait long for a stuck disk.
func (j *Journal) Close() error {
	ctx, cancel := context.WithTimeoutCause(context.Background(), closeTimeout, errStuck)
	defer cancel()
	return j.await(ctx, func() (err error) {
		j.closed = true
		if len(j.owed) > 0 {
			err = j.flush()
		}
		return errors.Join(err, j.folder.close())
	})
}

// await takes a step on the disk, and waits for it until ctx ends.
func (j *Journal) await(ctx context.Context, step func() error) error {
	done := make(chan error, 1)
	go func() { done <- j.use(step) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// use takes a step on the disk and reports how it went. While the step is overdue, new writes are refused.
func (j *Journal) use(step func() error) error {
	j.inUse <- struct{}{}
	defer func() { <-j.inUse }()
	if j.closed {
		return fs.ErrClosed
	}
	overdue := time.AfterFunc(stuckAfter, func() {
		j.stuck.Store(true)
		j.folder.hooks.State(errStuck)
	})
	err := step()
	overdue.Stop()
	j.stuck.Store(false)
	j.sound = err == nil
	j.folder.hooks.State(err)
	return err
}

// flush prepares the folder and stores what is owed.
func (j *Journal) flush() error {
	if err := j.folder.prepare(); err != nil {
		return err
	}
	for len(j.owed) > 0 {
		if err := j.folder.append(j.owed[0]); err != nil {
			return err
		}
		j.owed = j.owed[1:]
	}
	return nil
}

// keepChecking notices a deleted folder, and room on a full disk, without waiting for a write.
func (j *Journal) keepChecking() {
	if err := j.use(j.check); !errors.Is(err, fs.ErrClosed) {
		time.AfterFunc(checkInterval, j.keepChecking)
	}
}

// check writes nothing while all is well, so that an idle bridge lets the disk sleep.
func (j *Journal) check() error {
	if err := j.flush(); err != nil || j.sound {
		return err
	}
	return j.folder.probe()
}
