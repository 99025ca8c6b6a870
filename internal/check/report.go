package check

import "fmt"

// How a step ended.
const (
	Passed  = "ok"
	Failed  = "failed"
	Skipped = "skipped"
)

// A Finding is how one step ended.
type Finding struct {
	Name         string  `json:"name"`
	Status       string  `json:"status"`
	Milliseconds float64 `json:"ms"`
	Problem              // only its Detail, unless the step failed
}

// String lays the finding out for a terminal.
func (f Finding) String() string {
	const row = "%-7s  %-24s %5.0f ms  %s\n"
	if f.Status == Failed {
		return fmt.Sprintf(row+"         Remedy: %s\n", "FAILED", f.Name, f.Milliseconds, f.Cause+": "+f.Detail, f.Remedy)
	}
	return fmt.Sprintf(row, f.Status, f.Name, f.Milliseconds, f.Detail)
}

// A Report is all that a check found.
type Report struct {
	// URL leaves out a secret path's secret.
	URL string `json:"url"`
	// OK is true when no step failed.
	OK bool `json:"ok"`
	// BridgeUp is true when a bridge answered, if only with a refusal.
	BridgeUp bool `json:"bridge_up"`
	// BotArmyAnswers is true when tools were called and every call succeeded.
	BotArmyAnswers bool `json:"bot_army_answers"`
	// Tunnel is the public URL, once a caller has reached the bridge through it.
	Tunnel string    `json:"tunnel,omitempty"`
	Steps  []Finding `json:"steps"`
}

// summary is for a check that passed, and says no more than was learnt.
func (r Report) summary() string {
	switch {
	case !r.BotArmyAnswers:
		return "The bridge is up. Bot Army was not asked: this caller has no read-only tool."
	case r.Tunnel != "":
		return "The bridge is up and Bot Army answers. Vendors reach it at " + r.Tunnel + "."
	}
	return "The bridge is up and Bot Army answers."
}
