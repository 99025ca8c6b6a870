package testbed

import (
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
)

// Status is as much of /status.json as tests read.
type Status struct {
	Credentials []struct {
		Caller   string    `json:"caller"`
		Expires  time.Time `json:"expires"`
		LastUsed time.Time `json:"last_used"`
	} `json:"credentials"`
	Events []struct {
		Reason  string `json:"reason"`
		Routine bool   `json:"routine"`
	} `json:"events"`
}

// Status reads /status.json.
func (b *Bridge) Status() (status Status) {
	b.t.Helper()
	Check(b.t, json.Unmarshal([]byte(NewClient(b.t, b.AdminURL, "").Do(http.MethodGet, "/status.json", "").Body), &status))
	return status
}
