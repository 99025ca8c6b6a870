package main

import (
	"fmt"
	"slices"

	"aipibridge/bench/internal/server"
)

// A figure is one line of a comparison.
type figure struct {
	label        string
	of           func(sample) float64
	goal         float64 // the most that the ratio to the better peer may be; 0 for none
	moreIsBetter bool
}

// values holds, by server, a figure for all rounds together. It may be followed by
// the figures of the first and the second half of the rounds, which show the noise.
type values map[string][]float64

func (f figure) values(rounds map[string][]sample) values {
	v := values{}
	for name, samples := range rounds {
		v[name] = []float64{f.of(total(samples))}
		if half := len(samples) / 2; half > 0 {
			v[name] = append(v[name], f.of(total(samples[:half])), f.of(total(samples[half:])))
		}
	}
	return v
}

func printComparisonHead(title string, servers []string) {
	printHead(title, slices.Concat([]string{"Figure"}, servers, []string{"Ratio (each half)", "Goal"})...)
}

// cells gives the servers' values, the bridge's over the better of the peers', and the verdict.
func (f figure) cells(v values, servers, peers []string) []string {
	cells := []string{f.label}
	for _, name := range servers {
		if cells = append(cells, ""); v[name] != nil {
			cells[len(cells)-1] = number(v[name][0])
		}
	}
	var best []float64
	for _, name := range peers {
		if v[name] != nil && (best == nil || v[name][0] > best[0] == f.moreIsBetter) {
			best = v[name]
		}
	}
	bridge := v[server.Bridge]
	if bridge == nil || best == nil {
		return append(cells, "", "")
	}
	ratio := fmt.Sprintf("%.2f", bridge[0]/best[0])
	if len(bridge) > 1 {
		ratio += fmt.Sprintf(" (%.2f, %.2f)", bridge[1]/best[1], bridge[2]/best[2])
	}
	return append(cells, ratio, f.verdict(bridge[0]/best[0]))
}

func (f figure) verdict(ratio float64) string {
	switch {
	case f.goal == 0:
		return ""
	case ratio <= f.goal:
		return fmt.Sprintf("%.2f: met", f.goal)
	}
	return fmt.Sprintf("%.2f: **missed**", f.goal)
}
