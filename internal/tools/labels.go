package tools

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"aipibridge/internal/tools/words"
)

// whichLabels is the label that asks which labels are in use.
const whichLabels = "?"

// tagKeys remembers the form in which each label or context is compared, since thousands of tasks share a few.
type tagKeys map[string]string

func (keys tagKeys) of(tag string) string {
	if keys[tag] == "" {
		keys[tag] = words.Tag(tag)
	}
	return keys[tag]
}

// A labelCount is one of a person's lists, as its newest task spells it.
type labelCount struct {
	Label string `json:"label"`
	Tasks int    `json:"tasks"`
}

// labelCounts is keyed by the form in which labels are compared.
type labelCounts map[string]labelCount

// add counts one task, once for each list that it is on.
func (counts labelCounts) add(labels []string, keys tagKeys) {
	onTask := map[string]bool{}
	for _, label := range labels {
		if key := keys.of(label); !onTask[key] {
			onTask[key] = true
			counts[key] = labelCount{cmp.Or(counts[key].Label, label), counts[key].Tasks + 1}
		}
	}
}

func (counts labelCounts) largestFirst() []labelCount {
	return slices.SortedFunc(maps.Values(counts), func(a, b labelCount) int {
		return cmp.Or(b.Tasks-a.Tasks, cmp.Compare(a.Label, b.Label))
	})
}

func labelsInUse(shown []labelCount, others int) string {
	var items []string
	for _, l := range shown {
		items = append(items, fmt.Sprintf("%s (%d)", oneLine(l.Label), l.Tasks))
	}
	if others > 0 {
		items = append(items, fmt.Sprint(others, " not shown"))
	}
	return "Labels of open tasks: " + cmp.Or(strings.Join(items, ", "), "none") + "."
}
