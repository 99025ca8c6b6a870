package operate

import (
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"aipibridge/internal/telemetry"
)

// captures returns the distinct matches of the pattern's one group, sorted.
func captures(pattern, text string) []string {
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func TestTheManualListsEveryMetric(t *testing.T) {
	rec := telemetry.New(slog.New(slog.DiscardHandler), telemetry.Build{}, []string{"tool"})
	rec.CallEnded(telemetry.Call{Tool: "tool"})
	rec.WriteSettledLate("", "tool", "ok", "")
	rec.StreamClosed("")
	rec.Callers([]telemetry.CallerInfo{{Expires: time.Now()}})
	for range 100 {
		rec.Connected(telemetry.Client{})
	}
	families, err := rec.Metrics().Gather()
	must(t, err)
	var served []string
	for _, family := range families {
		if name, ours := strings.CutPrefix(family.GetName(), "aipi_bridge_"); ours {
			served = append(served, name)
		}
	}
	if listed := captures("(?m)^\\| `(\\w+)` \\| (?:counter|gauge|histogram) ", read(t, inRepo(t, "docs/monitoring.md"))); !slices.Equal(listed, served) {
		t.Errorf("listed %q\nserved %q", listed, served)
	}
}

func TestTheManualListsEveryAlert(t *testing.T) {
	listed := captures("(?m)^\\| `([A-Z]\\w+)` \\| (?:critical|warning) ", read(t, inRepo(t, "docs/monitoring.md")))
	if rules := captures(`- alert: (\w+)`, read(t, inRepo(t, "deploy/prometheus/alerts.yml"))); len(rules) == 0 || !slices.Equal(listed, rules) {
		t.Errorf("listed %q\nrules  %q", listed, rules)
	}
}
