package check

import (
	"fmt"
	"slices"
	"strings"
)

// How a step ended.
const (
	Passed  = "ok"
	Failed  = "failed"
	Skipped = "skipped"
)

// A Step is one finding of a check.
type Step struct {
	Name         string  `json:"name"`
	Status       string  `json:"status"`
	Milliseconds float64 `json:"ms"`
	Detail       string  `json:"detail"`
	Cause        string  `json:"cause,omitempty"`
	Remedy       string  `json:"remedy,omitempty"`
}

// String lays the step out for a terminal.
func (s Step) String() string {
	const row = "%-7s  %-24s %8s  %s\n"
	switch s.Status {
	case Skipped:
		return fmt.Sprintf(row, s.Status, s.Name, "", s.Detail)
	case Failed:
		return fmt.Sprintf(row, strings.ToUpper(s.Status), s.Name, s.time(), s.Cause+": "+s.Detail) +
			fmt.Sprintf("%9sRemedy: %s\n", "", s.Remedy)
	}
	return fmt.Sprintf(row, s.Status, s.Name, s.time(), s.Detail)
}

func (s Step) time() string { return fmt.Sprintf("%.0f ms", s.Milliseconds) }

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
	Tunnel string `json:"tunnel,omitempty"`
	Steps  []Step `json:"steps"`

	toolFailed bool
}

// Verdict sums the report up in a sentence, which says no more than was learnt.
func (r Report) Verdict() string {
	var failed string
	if i := slices.IndexFunc(r.Steps, func(s Step) bool { return s.Status == Failed }); i >= 0 {
		failed = fmt.Sprintf("the step %q failed", r.Steps[i].Name)
	}
	switch {
	case !r.BridgeUp:
		return "No bridge answers at " + r.URL + "."
	case r.OK && r.BotArmyAnswers && r.Tunnel != "":
		return "The bridge is up and Bot Army answers. Vendors reach it at " + r.Tunnel + "."
	case r.OK && r.BotArmyAnswers:
		return "The bridge is up and Bot Army answers."
	case r.OK:
		return "The bridge is up. Bot Army was not asked: this caller has no read-only tool."
	case r.BotArmyAnswers:
		return "The bridge is up and Bot Army answers, but " + failed + "."
	case r.toolFailed:
		return "The bridge is up, but calls do not all get through to Bot Army."
	}
	return "The bridge is up, but " + failed + ". No tool was called."
}
