package operate

import (
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/access"
	"aipibridge/internal/outcome"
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

// manualTable reads the table with this first heading. It maps each name in the first
// column to the next cells of its row, with backticks kept.
func manualTable(t *testing.T, page, heading string, cells int) map[string]string {
	t.Helper()
	_, table, _ := strings.Cut(read(t, inRepo(t, "docs/"+page)), "\n| "+heading+" |")
	table, _, _ = strings.Cut(table, "\n\n")
	rows := map[string]string{}
	for line := range strings.Lines(table) {
		row := strings.Split(line, "|")
		if !strings.HasPrefix(line, "| `") {
			continue
		}
		for _, name := range captures("`([^`]+)`", row[1]) {
			rows[name] = strings.Join(strings.Fields(strings.Join(row[2:2+cells], "|")), " ")
		}
	}
	return rows
}

func wantRows(t *testing.T, manual, code map[string]string) {
	t.Helper()
	for _, name := range slices.Sorted(maps.Keys(code)) {
		if row, listed := manual[name]; !listed || row != strings.TrimSpace(code[name]) {
			t.Errorf("the manual lacks the row\n| `%s` | %s |", name, code[name])
		}
	}
	for name := range manual {
		if _, exists := code[name]; !exists {
			t.Errorf("the manual lists %q, which the code does not have", name)
		}
	}
}

func TestTheManualGivesEveryOutcomesRemedy(t *testing.T) {
	code := map[string]string{}
	for o := range outcome.Outcomes() {
		if o != outcome.OK {
			code[o.String()] = o.Remedy()
		}
	}
	wantRows(t, manualTable(t, "troubleshooting.md", "Outcome", 1), code)
}

func TestTheManualGivesEveryRefusalsStatusAndRemedy(t *testing.T) {
	code := map[string]string{}
	for reason := range outcome.Reasons() {
		status := "none"
		if reason.Status() != 0 {
			status = strconv.Itoa(reason.Status())
		}
		code[reason.String()] = status + " | " + reason.Remedy()
	}
	wantRows(t, manualTable(t, "troubleshooting.md", "Reason", 2), code)
}

func TestTheManualListsEveryMetricWithItsLabels(t *testing.T) {
	// Some series appear only with their first event.
	rec := telemetry.New(slog.New(slog.DiscardHandler), telemetry.Build{}, access.All.Names())
	use := new(telemetry.Use)
	use.Touch()
	rec.Callers([]telemetry.CallerInfo{{Credentials: []telemetry.Credential{{Expires: time.Now(), Use: use}}}})
	rec.CallEnded(telemetry.Call{Tool: "random_roll"})
	rec.BotArmyState("", "")
	rec.StreamClosed("")
	for range 100 {
		rec.Connected(telemetry.Client{})
	}

	code := map[string]string{}
	for _, family := range testbed.Must(rec.Metrics().Gather()) {
		if name, ours := strings.CutPrefix(family.GetName(), "aipi_bridge_"); ours {
			var labels []string
			for _, label := range family.GetMetric()[0].GetLabel() {
				labels = append(labels, label.GetName())
			}
			if len(labels) > 0 {
				name += fmt.Sprintf("{%s}", strings.Join(labels, ","))
			}
			code[name] = ""
		}
	}
	wantRows(t, manualTable(t, "monitoring.md", "Metric", 0), code)
}

func TestTheManualListsEveryLogLine(t *testing.T) {
	var source strings.Builder
	for _, dir := range []string{"internal", "cmd/bridge"} {
		testbed.Check(t, filepath.WalkDir(inRepo(t, dir), func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
				source.WriteString(read(t, path))
			}
			return err
		}))
	}
	code := map[string]string{}
	for _, msg := range captures(`(?:\.Info\(|\.Warn\(|\.Error\(|slog\.NewRecord\([^"\n]*)"([^"]+)"`, source.String()) {
		code[msg] = ""
	}
	for _, what := range captures(`\.(?:Panicked\(|recovering\(|run\(|keepRunning\(ctx, )"([^"]+)"`, source.String()) {
		code[what+" panicked"] = ""
	}
	wantRows(t, manualTable(t, "monitoring.md", "`msg`", 0), code)
}

func TestTheManualListsEveryAlertWithItsSeverity(t *testing.T) {
	code := map[string]string{}
	for _, rule := range regexp.MustCompile(`(?s)- alert: (\w+).*?severity: (\w+)`).FindAllStringSubmatch(read(t, inRepo(t, "deploy/prometheus/alerts.yml")), -1) {
		code[rule[1]] = rule[2]
	}
	wantRows(t, manualTable(t, "monitoring.md", "Alert", 1), code)
}
