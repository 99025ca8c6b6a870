package monitoring

import (
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func TestIdleConnectionsDoNotKeepAScrapeOut(t *testing.T) {
	t.Parallel()
	r := testbed.StartRig(t, testbed.Options{})
	for range 100 {
		idle := testbed.Must(net.Dial("tcp", strings.TrimPrefix(r.AdminURL, "http://")))
		defer idle.Close()
	}
	scraper := http.Client{Transport: new(http.Transport), Timeout: 10 * time.Second} // Prometheus's default
	scrape, err := scraper.Get(r.AdminURL + "/metrics")
	testbed.Check(t, err)
	defer scrape.Body.Close()
	if scrape.StatusCode != http.StatusOK {
		t.Errorf("status %d", scrape.StatusCode)
	}
}

func TestASilentBotArmyCountsAsFailing(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Env: testbed.Env{"TIMEOUT": "500ms"}})
	rig.Army.Intercept(standin.SubjectRoll, standin.Drop)
	rig.Call("random_roll", `{"notation":"d6"}`).Want(t, "timeout")
	rig.AwaitMetric(1, "aipi_bridge_bot_army_requests_total", "subject", standin.SubjectRoll, "result", "failed")
}
