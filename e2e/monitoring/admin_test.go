package monitoring

import (
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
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
