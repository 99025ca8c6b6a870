package monitoring

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/outcome"
)

// manualTable reads the table with this first heading. It maps each name in the first
// column to the next cells of its row, with backticks kept.
func manualTable(t *testing.T, page, heading string, cells int) map[string]string {
	t.Helper()
	_, table, _ := strings.Cut(testbed.ReadFile(t, testbed.InRepo(t, "docs/"+page)), "\n| "+heading+" |")
	table, _, _ = strings.Cut(table, "\n\n")
	rows := map[string]string{}
	for line := range strings.Lines(table) {
		row := strings.Split(line, "|")
		if !strings.HasPrefix(line, "| `") {
			continue
		}
		for _, name := range testbed.Captures("`([^`]+)`", row[1]) {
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
	for _, o := range outcome.Outcomes() {
		if o != outcome.OK {
			code[string(o)] = o.Remedy()
		}
	}
	wantRows(t, manualTable(t, "troubleshooting.md", "Outcome", 1), code)
}

func TestTheManualGivesEveryRefusalsStatusAndRemedy(t *testing.T) {
	code := map[string]string{}
	for _, reason := range outcome.Reasons() {
		status := strconv.Itoa(reason.Status())
		if reason.Advice() == "" { // there is no response to carry any
			status = "none"
		}
		code[string(reason)] = status + " | " + reason.Remedy()
	}
	wantRows(t, manualTable(t, "troubleshooting.md", "Reason", 2), code)
}

func TestTheManualListsEveryMetricWithItsLabels(t *testing.T) {
	// Some series appear only with their first event.
	expiring := strings.Replace(testbed.CallersFile(map[string]string{"hall": "tools: all"}), "[{", "[{expires: 2100-01-01, ", 1)
	r := testbed.StartRig(t, testbed.Options{Env: testbed.Env{"CALLERS_FILE": testbed.TempFile(t, expiring), "MAX_SESSIONS": "1"}})
	r.As("hall").Connect()
	r.As("hall").Connect().Call("random_roll", `{"notation":"d6"}`)
	testbed.Eventually(t, "a log line is left out", func() bool {
		for range 30 {
			r.Client("").Do(http.MethodGet, "/nowhere", "")
		}
		return r.Metric("aipi_bridge_log_lines_suppressed_total") > 0
	})
	parser := expfmt.NewTextParser(model.UTF8Validation)
	page := testbed.NewClient(t, r.AdminURL, "").Do(http.MethodGet, "/metrics", "").Body

	code := map[string]string{}
	for _, family := range testbed.Must(parser.TextToMetricFamilies(strings.NewReader(page))) {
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

func TestTheManualListsEveryAlertWithItsSeverity(t *testing.T) {
	code := map[string]string{}
	for _, rule := range regexp.MustCompile(`(?s)- alert: (\w+).*?severity: (\w+)`).FindAllStringSubmatch(testbed.ReadFile(t, testbed.InRepo(t, "deploy/prometheus/alerts.yml")), -1) {
		code[rule[1]] = rule[2]
	}
	wantRows(t, manualTable(t, "monitoring.md", "Alert", 1), code)
}
