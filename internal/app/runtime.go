package app

import (
	"os"
	"runtime"
	"runtime/debug"
)

// TuneRuntime suits Go's defaults to a small process that mostly waits. The
// variables GOMAXPROCS, GOGC and GOMEMLIMIT still have the last word.
func TuneRuntime() {
	// One core outruns Bot Army many times over. With a second, each call wakes a
	// thread, and a dice roll takes 15% more CPU.
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
	// The heap is so small that Go's 100 would mean a collection every few dozen lists.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300)
	}
	// Under a flood it is large, and that much garbage would double the peak. Near this
	// soft limit Go only collects more often.
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(256 << 20)
	}
}
