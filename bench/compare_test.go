package main

import "testing"

func TestTheRatioIsAgainstTheBetterPeer(t *testing.T) {
	r := result{"bridge": {40, 50, 90}, "low": {100, 100, 100}, "high": {200, 200, 200}}
	for f, want := range map[figure]string{
		{moreIsBetter: false}: "0.50 (0.40 to 0.90)",
		{moreIsBetter: true}:  "0.25 (0.20 to 0.45)",
	} {
		if _, got := r.ratio("bridge", r.better(f, "absent", "low", "high")); got != want {
			t.Errorf("%+v: got %s, want %s", f, got, want)
		}
	}
}
