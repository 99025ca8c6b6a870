package receipts

import (
	"cmp"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"aipibridge/internal/telemetry"
)

// Open takes the folder for this process, and goes on with the chain in it or begins one.
func Open(dir string, _ ...*telemetry.Recorder) (*Journal, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, unwritable(err)
	}
	j := &Journal{
		dir:     dir,
		lock:    flock.New(filepath.Join(dir, "lock")),
		queue:   make(chan request),
		closing: make(chan struct{}),
		closed:  make(chan struct{}),
		store:   writeAndSync,
	}
	if locked, err := j.lock.TryLock(); err != nil {
		return nil, unwritable(err)
	} else if !locked {
		return nil, fmt.Errorf("the state folder %s is in use by another bridge: stop that one, or give each its own STATE_DIR", dir)
	}
	if err := j.resume(); err != nil {
		return nil, errors.Join(err, j.lock.Close())
	}
	go j.run()
	return j, nil
}

func (j *Journal) resume() error {
	files, err := monthFiles(j.dir)
	if err != nil {
		return unwritable(err)
	}
	if j.key, err = signingKey(j.dir, len(files) > 0); err != nil {
		return err
	}
	if j.digestKey, err = hkdf.Key(sha256.New, j.key.Seed(), nil, "aipi-bridge receipts digest v1", sha256.Size); err != nil {
		return err
	}
	if len(files) > 0 {
		j.path = files[len(files)-1]
		if err := j.mendLastLine(); err != nil {
			return unwritable(err)
		}
	}
	for last, err := range j.backward() {
		if err != nil {
			return err
		}
		j.head = Head{last.Seq, last.hash}
		break
	}
	// Done at every start, this also shows that next month's file can be made.
	return unwritable(publishKey(j.dir, j.publicKey()))
}

func (j *Journal) publicKey() ed25519.PublicKey { return j.key.Public().(ed25519.PublicKey) }

// mendLastLine cuts off a line that a crash left unfinished. Nobody was told
// that it was stored, so no write was sent on the strength of it.
func (j *Journal) mendLastLine() error {
	file, err := os.OpenFile(j.path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	for rest, err := range linesBackward(j.path) {
		if err != nil || len(rest) == 0 {
			return err
		}
		if !torn(trim(rest)) {
			return writeAndSync(file, []byte("\n"))
		}
		size, err := sizeOf(file)
		if err != nil {
			return err
		}
		return cmp.Or(file.Truncate(size-int64(len(rest))), file.Sync())
	}
	return nil
}

type hashedRecord struct {
	record
	hash string
}

// backward yields the records, newest first. The newest is checked by its
// signature, and each of the others by the hash in the one after it.
func (j *Journal) backward() iter.Seq2[hashedRecord, error] {
	return func(yield func(hashedRecord, error) bool) {
		files, err := monthFiles(j.dir)
		if err != nil {
			yield(hashedRecord{}, err)
			return
		}
		var next hashedRecord
		for _, path := range slices.Backward(files) {
			for line, err := range linesBackward(path) {
				if line = trim(line); err == nil && len(line) == 0 {
					continue
				}
				if err == nil {
					next, err = j.before(next, line)
				}
				if err != nil {
					yield(hashedRecord{}, fmt.Errorf("%s has a bad record near its end (%w): `bridge receipts verify` names it; restore the file, or %s", path, err, startAfresh))
					return
				}
				if !yield(next, nil) {
					return
				}
			}
		}
	}
}

func (j *Journal) before(next hashedRecord, line []byte) (hashedRecord, error) {
	r, err := parse(line)
	hash := hashOf(line)
	switch {
	case err != nil:
	case next.hash == "" && !signedBy(line, j.publicKey()):
		err = errSignature
	case next.hash != "" && next.Prev != hash:
		err = errors.New("the record after it does not follow from it")
	}
	return hashedRecord{r, hash}, err
}

// Aged is a receipt and the time since it was written.
type Aged struct {
	Receipt
	Age time.Duration
}

// Tail returns the receipts younger than the window, oldest first. Call it
// before the first Append.
func (j *Journal) Tail(window time.Duration) ([]Aged, error) {
	var tail []Aged
	var age time.Duration
	later := time.Now()
	for r, err := range j.backward() {
		if err != nil {
			return nil, err
		}
		// Adding up the gaps makes a clock that was set back cost one gap, where
		// comparing with the present would revive every record that now lies ahead.
		gap := max(0, later.Sub(r.Time))
		if gap >= window-age {
			break
		}
		age, later = age+gap, r.Time
		tail = append(tail, Aged{r.Receipt, age})
	}
	slices.Reverse(tail)
	return tail, nil
}
