package receipts

import (
	"iter"
	"path/filepath"
	"slices"
	"time"
)

// Write is what a journal's receipts say of one write, taken together.
type Write struct {
	Receipt           // its first, with the TaskID and Reason of its outcome
	Time    time.Time // of that receipt

	Outcome Event     // Done, NotDone or Unknown
	Settled time.Time // when it turned out to be Done, if that was late
	Told    time.Time // when a caller heard that it is Done
	// Partial means that its Sending receipt is elsewhere: older, or another replica's.
	Partial bool
}

// longestWrite is more than the time from a write's first receipt to its last.
const longestWrite = 72 * time.Hour

// gather turns lines into writes, oldest first. It holds only the writes that may still get a receipt.
func gather(lines iter.Seq[line]) iter.Seq2[Write, error] {
	return func(yield func(Write, error) bool) {
		var held []*Write
		latest := map[string]*Write{}
		for l := range lines {
			if l.err != nil {
				if !yield(Write{}, l.err) {
					return
				}
				continue
			}
			w := latest[l.Digest+l.CorrelationID]
			if w == nil || l.Event == Sending {
				w = &Write{Receipt: l.Receipt, Time: l.Time, Outcome: Unknown, Partial: l.Event != Sending}
				latest[l.Digest+l.CorrelationID] = w
				held = append(held, w)
			}
			w.add(l.record)
			for len(held) > 0 && l.Time.Sub(held[0].Time) > longestWrite {
				if !yield(*held[0], nil) {
					return
				}
				delete(latest, held[0].Digest+held[0].CorrelationID)
				held = held[1:]
			}
		}
		for _, w := range held {
			if !yield(*w, nil) {
				return
			}
		}
	}
}

func (w *Write) add(r record) {
	switch r.Event {
	case Done, Told:
		w.Outcome = Done
		w.TaskID = r.TaskID
		if r.Late {
			w.Settled = r.Time
			w.Told = time.Time{}
		} else {
			w.Told = r.Time
		}
	case NotDone:
		w.Outcome = NotDone
		w.Reason = r.Reason
	case Sending, Unknown:
	}
}

// List streams a folder's writes, oldest first. It leaves out the months that ended before
// since. A line that cannot be read comes as ErrNotReceipt, and the writes go on after it.
// List checks no signature, and is safe while a bridge appends.
func List(dir string, since time.Time) (iter.Seq2[Write, error], error) {
	paths, err := monthFiles(dir)
	first, _ := slices.BinarySearch(paths, filepath.Join(dir, since.Add(-longestWrite).Format(monthLayout)))
	return gather(readForward(paths[first:])), err
}

// mostBeyondWindow bounds the older receipts that Recent reads.
const mostBeyondWindow = 1 << 17

// Recent returns the writes of the last period, oldest first, with their times on the
// present clock. Damage is an error only within the window, which is the newest part
// of that period. Call it before the first Append.
func (j *Journal) Recent(window, period time.Duration) (writes []Write, err error) {
	paths, _ := monthFiles(j.folder.dir) // Open has read the folder, or had no room to make it
	var lines []line
	var age time.Duration
	now := time.Now()
	later := now
	left := mostBeyondWindow
	for l := range j.folder.recordsBackward(paths) {
		if l.err != nil && age < window {
			return nil, l.err
		}
		// Adding up the gaps makes a clock that was set back cost one gap, where
		// comparing with the present would revive every record that now lies ahead.
		gap := max(time.Nanosecond, later.Sub(l.Time))
		if l.err != nil || gap >= period-age || left == 0 {
			break
		}
		age += gap
		if age >= window {
			left--
		}
		later = l.Time
		l.Time = now.Add(-age)
		lines = append(lines, line{record: l.record})
	}
	slices.Reverse(lines)
	for w := range gather(slices.Values(lines)) { //nolint:errcheck // these lines are all records
		writes = append(writes, w)
	}
	return writes, nil
}
