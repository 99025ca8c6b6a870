package receipts

import (
	"fmt"
	"slices"
	"time"
)

// Write is what a journal's receipts say of one write, taken together.
type Write struct {
	Time                                time.Time // of its first receipt
	Caller, Tool, Digest, CorrelationID string
	Completes, TaskID, Reason           string

	Outcome Event     // Done, NotDone or Unknown
	Settled time.Time // when it turned out to be Done, if that was late
	Told    time.Time // when a caller heard that it is Done
	// Partial means that its Sending receipt is elsewhere: older, or another replica's.
	Partial bool
}

// history gathers receipts, oldest first, into writes.
type history struct {
	writes []Write
	index  map[[2]string]int
}

func (h *history) add(r record) {
	id := [2]string{r.Digest, r.CorrelationID}
	i, seen := h.index[id]
	if !seen || r.Event == Sending {
		if h.index == nil {
			h.index = map[[2]string]int{}
		}
		i = len(h.writes)
		h.index[id] = i
		h.writes = append(h.writes, Write{
			Time: r.Time, Caller: r.Caller, Tool: r.Tool, Digest: r.Digest, CorrelationID: r.CorrelationID,
			Completes: r.Completes, Outcome: Unknown, Partial: r.Event != Sending,
		})
	}
	switch w := &h.writes[i]; {
	case r.Event == Done && r.Late:
		w.Outcome, w.TaskID, w.Told, w.Settled = Done, r.TaskID, time.Time{}, r.Time
	case r.Event == Done, r.Event == Told:
		w.Outcome, w.TaskID, w.Told = Done, r.TaskID, r.Time
	case r.Event == NotDone:
		w.Outcome, w.Reason = NotDone, r.Reason
	}
}

// longestWrite is more than the time from a write's first receipt to its last.
const longestWrite = 72 * time.Hour

// List returns a folder's writes since a time, oldest first, and the number of lines
// that are not receipts. It checks no signature, and is safe while a bridge appends.
func List(dir string, since time.Time) (writes []Write, unreadable int, err error) {
	files, err := monthFiles(dir)
	if err != nil {
		return nil, 0, err
	}
	var h history
	for _, path := range files {
		for line, err := range linesForward(path) {
			if err != nil {
				return nil, 0, fmt.Errorf("%s: %w", path, err)
			}
			switch r, err := parse(lastRecord(line)); {
			case err == nil && since.Sub(r.Time) < longestWrite:
				h.add(r)
			case err != nil && len(trim(line)) > 0:
				unreadable++
			}
		}
	}
	return slices.DeleteFunc(h.writes, func(w Write) bool { return w.Time.Before(since) }), unreadable, nil
}
