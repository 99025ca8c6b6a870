package telemetry

import (
	"time"

	"aipibridge/internal/outcome"
)

const ringSize = 50

// A ring keeps the latest entries.
type ring[T any] struct {
	entries [ringSize]T
	added   uint64
}

func (r *ring[T]) len() int { return int(min(r.added, ringSize)) }

// at counts back from the newest entry, which is 0.
func (r *ring[T]) at(age int) *T { return &r.entries[(r.added-1-uint64(age))%ringSize] }

func (r *ring[T]) add(entry T) {
	r.added++
	*r.at(0) = entry
}

func (r *ring[T]) find(match func(*T) bool) *T {
	for age := range r.len() {
		if e := r.at(age); match(e) {
			return e
		}
	}
	return nil
}

// touch makes the matching entry, or else an empty one, the newest and returns
// it. So one client's thousand identical attempts take one place.
func (r *ring[T]) touch(match func(*T) bool) *T {
	for age := range r.len() {
		if match(r.at(age)) {
			for ; age > 0; age-- {
				*r.at(age), *r.at(age - 1) = *r.at(age - 1), *r.at(age)
			}
			return r.at(0)
		}
	}
	var empty T
	r.add(empty)
	return r.at(0)
}

func (r *ring[T]) newestFirst() []T {
	entries := make([]T, r.len())
	for age := range entries {
		entries[age] = *r.at(age)
	}
	return entries
}

const (
	slotWidth = 30 * time.Second
	slotCount = 30
)

// A chart sums one tool's calls in slots of time, which are numbered from start-up.
type chart [slotCount]chartSlot

type chartSlot struct {
	number         int
	outcomes       [outcome.Count]int
	total, slowest time.Duration
}

func (c *chart) add(uptime time.Duration, o outcome.Outcome, took time.Duration) {
	number := int(uptime / slotWidth)
	slot := &c[number%slotCount]
	if slot.number != number {
		*slot = chartSlot{number: number}
	}
	slot.outcomes[o]++
	slot.total += took
	slot.slowest = max(slot.slowest, took)
}

// A Slot sums one tool's calls over Status.SlotWidth.
type Slot struct {
	Outcomes map[string]int `json:"outcomes,omitempty"`
	Total    time.Duration  `json:"total_ms,omitzero"`
	Slowest  time.Duration  `json:"slowest_ms,omitzero"`
}

// slots returns the chart oldest first, ending with the slot that is being filled.
func (c *chart) slots(uptime time.Duration) []Slot {
	slots := make([]Slot, slotCount)
	first := int(uptime/slotWidth) - slotCount + 1
	for _, kept := range c {
		i := kept.number - first
		if i < 0 || i >= slotCount || kept.outcomes == [outcome.Count]int{} {
			continue
		}
		slots[i] = Slot{Outcomes: map[string]int{}, Total: kept.total, Slowest: kept.slowest}
		for o, n := range kept.outcomes {
			if n > 0 {
				slots[i].Outcomes[outcome.Outcome(o).String()] = n
			}
		}
	}
	return slots
}
