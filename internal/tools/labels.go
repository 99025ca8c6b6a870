package tools

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	whichLabels = "?" // the label that asks which labels are in use
	mostLabels  = 50
)

// A labelCount is one of a person's lists, as its newest task spells it.
type labelCount struct {
	Label string `json:"label"`
	Tasks int    `json:"tasks"`
}

// countLabels counts one task, once for each list that it is on.
func (s *selection) countLabels(labels []string) {
	onTask := map[string]bool{}
	for _, label := range labels {
		if key := s.tag(label); !onTask[key] {
			onTask[key] = true
			s.labels[key] = labelCount{cmp.Or(s.labels[key].Label, label), s.labels[key].Tasks + 1}
		}
	}
}

func (s *selection) mostUsedLabels() []labelCount {
	return slices.SortedFunc(maps.Values(s.labels), func(a, b labelCount) int {
		return cmp.Or(b.Tasks-a.Tasks, cmp.Compare(a.Label, b.Label))
	})
}

func (p *taskPage) labelsInUse() string {
	var items []string
	for _, l := range p.Labels {
		items = append(items, fmt.Sprintf("%s (%d)", oneLine(l.Label), l.Tasks))
	}
	if p.MoreLabels > 0 {
		items = append(items, fmt.Sprint(p.MoreLabels, " not shown"))
	}
	return "Labels of open tasks: " + cmp.Or(strings.Join(items, ", "), "none") + "."
}
