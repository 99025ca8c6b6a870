package ledger

import (
	"context"
	"errors"
	"strings"
	"time"
)

// capacity is the number of entries that a store holds.
const capacity = 1 << 16

// Store holds the ledger's entries: in memory, or in the bucket from OpenBucket.
type Store interface {
	// key names an entry.
	key(identity []byte) key
	// load returns the zero entry when there is none.
	load(ctx context.Context, k key) (entry, revision, error)
	// swap stores the entry if the key is still at that revision, and returns
	// errConflict if not. After ErrStore it is not known whether it did.
	swap(ctx context.Context, k key, e entry, at revision) (revision, error)
}

type (
	key      string
	revision uint64 // 0 when the key has no entry
)

var errConflict = errors.New("the entry has changed")

// entry is a write, or the mark that a task has been completed. The zero entry
// holds nothing, and storing it forgets what was there.
type entry struct {
	Outcome
	Until   time.Time
	Attempt string // tells a claim from any other on the same key
	Pending bool   // its sender is still listening, or died
	Mark    bool   // not a write: its key names a completed task
}

func (e entry) live() bool { return time.Now().Before(e.Until) }

func markIdentity(taskID string) []byte { return []byte("completed " + strings.ToLower(taskID)) }

// mark outlives the create of its task, which came before it.
func mark(until time.Time) entry { return entry{Mark: true, Until: until} }
