package writes

import (
	"math/rand/v2"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/e2e/writes/faultrun"
)

func TestFaultRun(t *testing.T) {
	t.Parallel()
	timeout := faultrun.QuickTimeout()
	broker, env := testbed.StartNode(t), timeout.Env()
	env["NATS_URL"] = broker.URL
	s := &testbed.Rig{Bridge: testbed.LaunchBridge(t, env), T: t, Army: broker.StartArmy()}
	s.AwaitReady()
	faultrun.Run(t, faultrun.Target{Timeout: timeout, Addr: s.Addr, Army: s.Army, Faults: []faultrun.Fault{
		{Name: "broker killed", Do: func(random *rand.Rand) {
			broker.Kill()
			time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond)
			broker.Restart()
			s.AwaitReady()
		}},
		{Name: "bridge killed", Do: func(*rand.Rand) { s.RestartReady() }},
	}})
	s.Stop()
	t.Log(runReceipts(s, "verify"))
}
