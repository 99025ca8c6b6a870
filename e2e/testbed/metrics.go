package testbed

import (
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Metric is Bridge.Metric for a page of metrics already in hand.
func Metric(t testing.TB, page, name string, labels ...string) float64 {
	t.Helper()
	// Parsing the other families would be most of the work.
	var family strings.Builder
	for line := range strings.Lines(page) {
		if strings.Contains(line, name) {
			family.WriteString(line)
		}
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(family.String()))
	Check(t, err)
	var sum float64
	for _, series := range families[name].GetMetric() {
		has := map[string]string{}
		for _, label := range series.GetLabel() {
			has[label.GetName()] = label.GetValue()
		}
		if includes(has, labels) {
			sum += series.GetCounter().GetValue() + series.GetGauge().GetValue() + float64(series.GetHistogram().GetSampleCount())
		}
	}
	return sum
}
