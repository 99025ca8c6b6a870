package main

import "testing"

func TestMemoryVerdict(t *testing.T) {
	for name, c := range map[string]struct {
		resident func(i int) int
		fails    bool
	}{
		"fills, then stays flat": {func(i int) int { return 20 + 5*min(i, 8) }, false},
		"one spike at the end":   {func(i int) int { return 20 + 50*(i/(soakReadings-1)) }, false},
		"leaks":                  {func(i int) int { return 20 + i }, true},
	} {
		var readings []reading
		for i := range soakReadings {
			readings = append(readings, reading{residentMiB: float64(c.resident(i))})
		}
		if err := grown(readings, 4); (err != nil) != c.fails {
			t.Errorf("%s: the verdict is %v", name, err)
		}
	}
}

func TestLeftOverVerdict(t *testing.T) {
	before := reading{goroutines: 20, descriptors: 12}
	for after, fails := range map[reading]bool{
		{goroutines: 22, descriptors: 13}: false,
		{goroutines: 60, descriptors: 12}: true,
		{goroutines: 20, descriptors: 60}: true,
	} {
		if err := leftOver(before, after); (err != nil) != fails {
			t.Errorf("%+v: the verdict is %v", after, err)
		}
	}
}
