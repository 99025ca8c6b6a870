// Package watch follows files that change while the bridge runs. It polls, because
// change events do not survive a swapped symlink, a bind mount or a network file
// system, and a missed one could be a missed revocation.
package watch

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"time"
)

// Interval is the time between two readings.
const Interval = 200 * time.Millisecond

// In readings. Both leave time to close streams within two seconds of a change.
const (
	maxChanging = 3 // a file that never holds still is taken as it is
	maxAbsent   = 7 // saving can remove or empty a file for a moment
)

// A reading is the result of one attempt to read.
type reading struct {
	text []byte
	err  error
}

func (r reading) equal(other reading) bool {
	return bytes.Equal(r.text, other.text) && fmt.Sprint(r.err) == fmt.Sprint(other.err)
}

// Poll calls apply whenever read gives something new, until ctx ends. loaded is
// the text that is in use. A signal on reload, which may be nil, applies the
// file at once. Otherwise a file that is being saved gets a moment to be finished.
func Poll(ctx context.Context, loaded []byte, reload <-chan os.Signal, read func() ([]byte, error), apply func([]byte, error)) {
	ticks := time.NewTicker(Interval)
	defer ticks.Stop()
	applied := reading{text: loaded}
	var previous, current reading
	var changing, absent int
	for {
		var due bool
		select {
		case <-ctx.Done():
			return
		case <-reload:
			due = true
		case <-ticks.C:
		}
		previous = current
		current.text, current.err = read()
		switch {
		case current.equal(applied):
			changing, absent = 0, 0
		case len(current.text) == 0:
			changing, absent = changing+1, absent+1
			due = due || absent >= maxAbsent
		default:
			changing, absent = changing+1, 0
			due = due || current.equal(previous) || changing >= maxChanging
		}
		if due {
			applied, changing, absent = current, 0, 0
			apply(current.text, current.err)
		}
	}
}
