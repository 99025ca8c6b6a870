package monitor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"time"

	"github.com/go-json-experiment/json"

	"aipibridge/internal/access"
)

// Status is what the status page is derived from, together with the metrics.
type Status struct {
	Now         time.Time             `json:"now"`
	TimeZone    string                `json:"time_zone"` // of due dates
	Started     time.Time             `json:"started"`
	Build       Build                 `json:"build"`
	NATS        NATSState             `json:"nats"`
	Tunnel      TunnelState           `json:"tunnel,omitzero"`
	Degraded    map[Part]DegradedPart `json:"degraded"`
	Credentials []access.Credential   `json:"credentials"`
	Contacts    map[string]Contact    `json:"contacts"` // by caller
	Events      []Entry               `json:"events"`   // newest first
}

func (m *Monitor) status() Status {
	m.mu.Lock()
	s := m.state
	s.Degraded = maps.Clone(s.Degraded)
	s.Contacts = maps.Clone(s.Contacts)
	s.Events = m.recentEvents()
	m.mu.Unlock()
	s.Now = time.Now()
	s.TimeZone = cmp.Or(os.Getenv("TZ"), s.Now.Format("MST"))
	s.Credentials = m.Credentials()
	return s
}

// FetchStatus asks the bridge whose ADMIN_ADDR is addr.
func FetchStatus(ctx context.Context, addr string) (status Status, err error) {
	addr = access.Reachable(addr)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+addr+"/status.json", nil)
	if err != nil {
		return status, err
	}
	direct := &http.Transport{DisableKeepAlives: true} // with no proxy
	response, err := direct.RoundTrip(request)
	if err != nil {
		return status, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || json.UnmarshalRead(response.Body, &status) != nil {
		return status, fmt.Errorf("%s does not answer as the admin listener of this version does", addr)
	}
	return status, nil
}
