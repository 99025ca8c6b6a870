package app

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/google/uuid"
)

// UseOneCore is for the server, unless GOMAXPROCS is set. One core outruns Bot Army many
// times over. With a second, each call wakes a thread, which costs a small one over a
// tenth of its CPU. It is not for stdio, where the read of standard input would block that core.
func UseOneCore() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
}

// Every call takes a correlation id, and the pool spares it a system call.
func init() { uuid.EnableRandPool() }

// TuneGC suits the garbage collector to a small heap, unless GOGC is set.
func TuneGC() {
	if os.Getenv("GOGC") == "" {
		keepHeadroom(0)
	}
}

// headroom is the garbage that even a small heap may gather. No fixed GOGC does as well:
// a low one costs a list over a tenth of its CPU, and a high one swells thousands of idle streams.
const headroom = 20 << 20

// keepHeadroom runs again after each collection.
func keepHeadroom(current int) {
	inUse := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	metrics.Read(inUse)
	const smallestHeap = 4 << 20 // Go's own
	percent := 100 * max(1, headroom/max(smallestHeap, int(inUse[0].Value.Uint64()+inUse[1].Value.Uint64())))
	if percent != current {
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(new(*int), keepHeadroom, percent)
}
