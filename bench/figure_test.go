package main

import (
	"strings"
	"testing"
	"time"
)

func TestTheRatioIsOfTotalsAndAgainstTheBetterPeer(t *testing.T) {
	round := func(calls, microsEach int) sample {
		return sample{cpu: time.Duration(calls*microsEach) * time.Microsecond, times: make([]time.Duration, calls)}
	}
	rounds := map[string][]sample{
		"bridge": {round(3, 40), round(1, 80)},
		"low":    {round(1, 100), round(1, 100)},
		"high":   {round(1, 200), round(1, 200)},
	}
	for want, f := range map[string]figure{
		"|50.0||0.50 (0.40, 0.80)|0.50: met":        {goal: 0.5},
		"|50.0||0.50 (0.40, 0.80)|0.40: **missed**": {goal: 0.4},
		"|50.0||0.25 (0.20, 0.40)|":                 {moreIsBetter: true},
	} {
		f.of = sample.cpuMicros
		if got := strings.Join(f.cells(f.values(rounds), []string{"bridge", "absent"}, []string{"absent", "low", "high"}), "|"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
