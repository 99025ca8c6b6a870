package writes

import (
	"math/rand/v2"
	"testing"
	"time"

	"aipibridge/e2e/writes/faultrun"
)

func TestFaultRun(t *testing.T) {
	s := start(t, faultrun.Env())
	faultrun.Run(t, faultrun.Target{Addr: s.Addr, Army: s.army, Faults: []faultrun.Fault{
		{Name: "broker stopped", Do: func(random *rand.Rand) {
			s.broker.Stop()
			time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond)
			s.broker.Restart()
			s.AwaitReady()
		}},
		{Name: "bridge killed", Do: func(*rand.Rand) { s.restart() }},
	}})
	s.Stop()
	t.Log(s.verifyReceipts())
}
