package telemetry

import (
	"fmt"
	"runtime/debug"
)

// A Part is something beside the call path that can fail while the bridge runs.
type Part string

// The parts.
const (
	Journal Part = "journal"
	Bucket  Part = "bucket"
)

// PartState records that a part has failed in a way that the bridge cannot mend,
// or with nil that it works. Only a change is logged.
func (r *Recorder) PartState(part Part, err error) {
	r.mu.Lock()
	_, failed := r.failedParts[part]
	if err == nil {
		delete(r.failedParts, part)
	} else {
		r.failedParts[part] = clip(err.Error(), maxDetail)
	}
	r.mu.Unlock()
	if err != nil && !failed {
		r.log.Error("degraded", "part", part, "error", err.Error())
	} else if err == nil && failed {
		r.log.Info("recovered", "part", part)
	}
}

// Degraded reports whether any part has failed.
func (r *Recorder) Degraded() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.failedParts) > 0
}

// BotArmyState records how Bot Army dealt with one request: fault is "" for a
// proper answer, a plain no included. The broker's faults are not reported here.
func (r *Recorder) BotArmyState(subject, fault string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.botArmyFaults[subject] = fault
}

// Panicked logs what a deferred function has recovered, with the stack.
func (r *Recorder) Panicked(what string, cause any, attrs ...any) {
	r.log.Error(what+" panicked", append(attrs, "error", fmt.Sprint(cause), "stack", string(debug.Stack()))...)
}
