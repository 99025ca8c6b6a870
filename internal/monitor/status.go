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
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/access"
)

// Status is what the status page is derived from, together with the metrics.
type Status struct {
	Now         time.Time             `json:"now"`
	TimeZone    string                `json:"time_zone"` // of due dates
	Started     time.Time             `json:"started"`
	Build       Build                 `json:"build"`
	NATS        NATSState             `json:"nats"`
	Tunnel      *TunnelState          `json:"tunnel,omitzero"`
	Degraded    map[Part]DegradedPart `json:"degraded"`
	Credentials []access.Credential   `json:"credentials"`
	Contacts    map[string]Contact    `json:"contacts"` // by caller
	Events      []Entry               `json:"events"`   // newest first
}

var jsonFormat = jsontext.AllowInvalidUTF8(true)

func (m *Monitor) status() Status {
	s := Status{Now: time.Now(), Started: m.started, Build: m.build, Credentials: m.Credentials(), Contacts: map[string]Contact{}}
	s.TimeZone = cmp.Or(os.Getenv("TZ"), s.Now.Format("MST"))
	m.mu.Lock()
	defer m.mu.Unlock()
	s.NATS = m.nats
	s.Tunnel = m.tunnel.Load()
	s.Degraded = maps.Clone(m.degraded)
	for caller, c := range m.contacts {
		c.Remedy = stepRemedies[c.Step]
		s.Contacts[caller] = *c
	}
	for _, entry := range m.recent {
		shown := *entry
		shown.Stack = ""
		shown.Remedy = entry.Outcome.Remedy() + entry.Reason.Remedy()
		s.Events = append(s.Events, shown)
	}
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
