package tools_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// BenchmarkReading times calls that read the whole list, with Bot Army's real
// latencies, once the list has been read before. Each row gives its goals beside its figures.
func BenchmarkReading(b *testing.B) {
	const urgent, gate = `{"priority":"urgent"}`, `{"query":"oil gate"}`
	for _, row := range []readingRow{
		{name: "search_3000", tasks: 3000, calls: 1, tool: search, arguments: gate, goalMillis: 180, goalPages: 8},
		{name: "filter_3000", tasks: 3000, calls: 1, tool: list, arguments: urgent, goalMillis: 180, goalPages: 8},
		{name: "search_300", tasks: 300, calls: 1, tool: search, arguments: gate, goalPages: 2},
		{name: "ten_searches_3000", tasks: 3000, calls: 10, tool: search, arguments: gate, goalMillis: 400, goalPages: 16},
		{name: "ten_filters_3000", tasks: 3000, calls: 10, tool: list, arguments: urgent, goalMillis: 400, goalPages: 16},
	} {
		b.Run(row.name, func(b *testing.B) {
			rig, client := row.start(b)
			for b.Loop() {
				var calls sync.WaitGroup
				for range row.calls {
					calls.Go(func() { wantGate(b, client, row.tool, row.arguments) })
				}
				calls.Wait()
			}
			row.report(b, rig)
		})
	}

	// The pages of this row include those of the loop.
	b.Run("complete_during_loop_3000", func(b *testing.B) {
		row := readingRow{tasks: 3000, goalMillis: 500}
		rig, client := row.start(b)
		var loop sync.WaitGroup
		var stop atomic.Bool
		defer loop.Wait()
		defer stop.Store(true)
		loop.Go(func() {
			for !stop.Load() && !b.Failed() {
				wantGate(b, rig.As("loop"), search, gate)
			}
		})
		for n := 0; b.Loop(); n++ {
			rig.Army.Add(standin.Task{Title: fmt.Sprint("Collect parcel ", n)})
			client.Call(complete, fmt.Sprintf(`{"title":"Collect parcel %d"}`, n)).Want(b, "ok", "Collect parcel")
		}
		row.report(b, rig)
	})
}

type readingRow struct {
	name                  string
	tasks, calls          int
	tool, arguments       string
	goalMillis, goalPages float64 // 0 for none
}

func (row readingRow) start(b *testing.B) (*testbed.Rig, *testbed.Client) {
	seed := make([]standin.Task, row.tasks)
	for n := range seed {
		seed[n] = ordinary(n)
		seed[n].Description = block // which makes it about as large as the tasks that were measured
	}
	seed[0].Title, seed[0].Priority = "Oil the garden gate", "urgent"
	rig := testbed.StartRig(b, testbed.Options{Army: standin.Options{Tasks: seed}, Unlimited: true, Callers: map[string]string{"loop": "tools: read-only"}})
	client := rig.Client(testbed.Token)
	client.HTTP = &http.Client{} // keeps its connections, as a vendor does
	b.Cleanup(client.HTTP.CloseIdleConnections)
	wantGate(b, client, search, `{"query":"oil gate"}`)
	rig.Army.Set(standin.Conditions{RealLatency: true})
	rig.Army.ResetTraffic()
	return rig, client
}

// wantGate may run on any goroutine.
func wantGate(b *testing.B, client *testbed.Client, tool, arguments string) {
	response, err := client.Try(http.MethodPost, "/mcp", testbed.CallRequest(1, tool, arguments))
	if !strings.Contains(response.Body, "Oil the garden gate") || strings.Contains(response.Body, "incomplete") {
		b.Errorf("%v %s", err, response.Body)
	}
}

func (row readingRow) report(b *testing.B, rig *testbed.Rig) {
	n := float64(b.N)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(b.Elapsed().Seconds()*1000/n, "ms/op")
	b.ReportMetric(float64(rig.Army.Traffic(standin.SubjectList).Requests)/n, "pages/op")
	if row.goalMillis > 0 {
		b.ReportMetric(row.goalMillis, "ms-goal")
	}
	if row.goalPages > 0 {
		b.ReportMetric(row.goalPages, "pages-goal")
	}
}
