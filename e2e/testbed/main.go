package testbed

import (
	"flag"
	"runtime/debug"
	"testing"
)

// Main is a package's TestMain. Tests of the built bridge wait far more than they
// compute, so it runs more of them at once than there are cores, unless -parallel is given.
func Main(m *testing.M) {
	atOnce := "16"
	if underRaceDetector() {
		atOnce = "4" // the detector makes them compute
	}
	if err := flag.Set("test.parallel", atOnce); err != nil {
		panic(err)
	}
	debug.SetGCPercent(400) // brokers and stand-ins make much garbage and keep little
	m.Run()
}
