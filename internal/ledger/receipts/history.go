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

// A collector puts receipts together into writes, oldest first.
type collector struct {
	writes []*Write
	latest map[string]*Write // by digest and correlation id
}

func (c *collector) add(r record) {
	w := c.latest[r.Digest+r.CorrelationID]
	if w == nil || r.Event == Sending {
		w = &Write{Receipt: r.Receipt, Time: r.Time, Outcome: Unknown, Partial: r.Event != Sending}
		c.latest[r.Digest+r.CorrelationID] = w
		c.writes = append(c.writes, w)
	}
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
	return func(yield func(Write, error) bool) {
		c := collector{latest: map[string]*Write{}}
		more := true
		for l := range readFiles(slices.All(paths[first:]), readForward) {
			if l.err != nil {
				more = yield(Write{}, l.err)
			} else {
				c.add(l.record)
			}
			// Only the writes that may still get a receipt stay in memory.
			for more && len(c.writes) > 0 && l.Time.Sub(c.writes[0].Time) > longestWrite {
				w := c.writes[0]
				c.writes = c.writes[1:]
				delete(c.latest, w.Digest+w.CorrelationID)
				more = yield(*w, nil)
			}
			if !more {
				return
			}
		}
		for _, w := range c.writes {
			more = more && yield(*w, nil)
		}
	}, err
}

// mostBeyondWindow bounds the older receipts that Recent reads.
const mostBeyondWindow = 1 << 17

// Recent returns the writes of the last period, oldest first, with their times on the
// present clock. Damage is an error only within the window, which is the newest part
// of that period. Call it before the first Append.
func (j *Journal) Recent(window, period time.Duration) ([]*Write, error) {
	paths, _ := monthFiles(j.folder.dir) // Open has read the folder, or had no room to make it
	var records []record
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
		records = append(records, l.record)
	}
	c := collector{latest: map[string]*Write{}}
	for _, r := range slices.Backward(records) {
		c.add(r)
	}
	return c.writes, nil
}
