package tools_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/prometheus/procfs"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// BenchmarkTools times whole calls of the built bridge, with Bot Army's real
// latencies, in which a write alone takes 48 ms. It also reports what each call
// asks of Bot Army, and the most memory that the bridge has held.
func BenchmarkTools(b *testing.B) {
	const sentence = "Ask whether they’re going to send the figures before the meeting. "
	for _, notes := range []struct{ name, text string }{{"short", sentence}, {"long", strings.Repeat(sentence, 4000/len(sentence))}} {
		for _, open := range []int{30, 300, 3000} {
			b.Run(fmt.Sprintf("descriptions=%s/tasks=%d", notes.name, open), func(b *testing.B) {
				seed := make([]standin.Task, open)
				for n := range seed {
					seed[n] = ordinary(n)
					seed[n].Description = notes.text + "\n\nRef: " + id(fmt.Sprint("write ", n)) + "\n\n" + block
				}
				seed[open/2].Title, seed[open/2].Priority = "Oil the garden gate", "urgent"
				for _, call := range calls {
					b.Run(call.name, func(b *testing.B) { call.measure(b, seed) })
				}
			})
		}
	}
}

type timedCall struct {
	name, tool string
	// prepare returns the arguments of a call. A write needs a task of its own
	// each time, or it would be answered as a repeat.
	prepare func(army *standin.Army, n int) string
	says    string
}

var calls = []timedCall{
	{"list", list, always(`{}`), " the "},
	{"filter", list, always(`{"priority":"urgent"}`), "Oil the garden gate"},
	{"wide_filter", list, always(`{"priority":"normal"}`), " the "},
	{"search", search, always(`{"query":"oil gate"}`), "Oil the garden gate"},
	{"complete_by_title", complete, func(army *standin.Army, n int) string {
		army.Add(standin.Task{Title: fmt.Sprint("Collect parcel ", n)})
		return fmt.Sprintf(`{"title":"collect parcel %d"}`, n)
	}, "Collect parcel"},
	{"complete_by_uuid", complete, func(army *standin.Army, n int) string {
		army.Add(standin.Task{Title: "Collect parcel", ID: id(fmt.Sprint(n))})
		return fmt.Sprintf(`{"task_id":%q}`, id(fmt.Sprint(n)))
	}, "Collect parcel"},
	{"create", create, func(_ *standin.Army, n int) string { return fmt.Sprintf(`{"title":"Collect parcel %d"}`, n) }, "Collect parcel"},
}

func always(arguments string) func(*standin.Army, int) string {
	return func(*standin.Army, int) string { return arguments }
}

func (c timedCall) measure(b *testing.B, seed []standin.Task) {
	rig := startRig(b, seed)
	rig.Army.Set(standin.Conditions{RealLatency: true})
	client := testbed.NewClient(b, rig.URL, testbed.Token)
	client.HTTP = &http.Client{} // keeps its connection, as a vendor does
	defer client.HTTP.CloseIdleConnections()
	// The first call is not timed, since the stand-in encodes each task on first use.
	client.Call(c.tool, c.prepare(rig.Army, 0)).Want(b, "ok", c.says)
	rig.Army.ResetTraffic()
	for n := 1; b.Loop(); n++ {
		b.StopTimer()
		arguments := c.prepare(rig.Army, n)
		b.StartTimer()
		client.Call(c.tool, arguments).Want(b, "ok", c.says)
	}
	traffic, n := rig.Army.TotalTraffic(), float64(b.N)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(b.Elapsed().Seconds()*1000/n, "ms/op")
	b.ReportMetric(float64(traffic.Requests)/n, "requests/op")
	b.ReportMetric(float64(traffic.ReplyBytes)/n/1024, "reply-KiB/op")
	b.ReportMetric(float64(traffic.LargestReply)/1024, "largest-KiB")
	if process, err := procfs.NewProc(rig.PID()); err == nil { // only on Linux
		b.ReportMetric(float64(testbed.Must(process.NewStatus()).VmHWM)/(1<<20), "peak-MiB")
	}
}
