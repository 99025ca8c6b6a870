package outages

import (
	"flag"
	"testing"
)

// These tests mostly wait for timeouts, so more of them can run at once than there are cores.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	m.Run()
}
