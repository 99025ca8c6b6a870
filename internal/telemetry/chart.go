package telemetry

import (
	"time"

	"aipibridge/internal/outcome"
)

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

// settle moves one unknown write to its true outcome, if its slot is still shown.
func (c *chart) settle(uptime time.Duration, as outcome.Outcome) {
	number := int(uptime / slotWidth)
	if slot := &c[number%slotCount]; slot.number == number && slot.outcomes[outcome.Unknown] > 0 {
		slot.outcomes[outcome.Unknown]--
		slot.outcomes[as]++
	}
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
