package receipts

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"time"
)

// maxOlder bounds the receipts that Recent reads beyond the window.
const maxOlder = 1 << 17

// Recent returns the writes of the last period, oldest first, with their times on the
// present clock. Damage is an error only within the window, which is the newest part
// of that period. Call it before the first Append.
func (j *Journal) Recent(window, period time.Duration) ([]Write, error) {
	files, err := monthFiles(j.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var (
		records []record
		older   int
		age     time.Duration
	)
	now := time.Now()
	later := now
	for r, err := range recordsBackward(files, j.publicKey) {
		if err != nil && age < window {
			return nil, err
		}
		// Adding up the gaps makes a clock that was set back cost one gap, where
		// comparing with the present would revive every record that now lies ahead.
		gap := max(time.Nanosecond, later.Sub(r.Time))
		if err != nil || gap >= period-age || older == maxOlder {
			break
		}
		if age, later = age+gap, r.Time; age >= window {
			older++
		}
		r.Time = now.Add(-age)
		records = append(records, r.record)
	}
	var h history
	for _, r := range slices.Backward(records) {
		h.add(r)
	}
	return h.writes, nil
}

type storedRecord struct {
	record
	hash, path string
}

// recordsBackward yields the records, newest first, passing over a damaged tail. Each
// is vouched for by the hash in the one after it, or else by its signature.
func recordsBackward(files []string, key ed25519.PublicKey) iter.Seq2[storedRecord, error] {
	return func(yield func(storedRecord, error) bool) {
		var next storedRecord
		for i, path := range slices.Backward(files) {
			for line, err := range linesBackward(path) {
				var r record
				if line = lastRecord(line); err == nil {
					r, err = parse(line)
				}
				inTail := i == len(files)-1 && next.hash == ""
				if errors.Is(err, errNotReceipt) && (inTail || len(line) == 0) {
					continue
				}
				hash := hashOf(line)
				if err == nil && hash != next.Prev && !signedBy(line, key) {
					err = errSignature
				}
				if err != nil {
					yield(storedRecord{}, fmt.Errorf("%s has a bad record near its end (%w): `bridge receipts verify` names it; restore the file, or %s", path, err, startAfresh))
					return
				}
				if next = (storedRecord{r, hash, path}); !yield(next, nil) {
					return
				}
			}
		}
	}
}
