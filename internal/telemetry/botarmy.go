package telemetry

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// BotArmyStatus is how Bot Army has dealt with the bridge's requests.
type BotArmyStatus struct {
	Outstanding int             `json:"outstanding"`
	Subjects    []SubjectStatus `json:"subjects"` // those that were asked, the latest first
}

// SubjectStatus is the last request on one subject.
type SubjectStatus struct {
	Subject      string    `json:"subject"`
	At           time.Time `json:"at"`
	Fault        string    `json:"fault,omitzero"`
	FaultsInARow int       `json:"faults_in_a_row,omitzero"`
}

type subject struct {
	SubjectStatus
	answered, failed prometheus.Counter
}

// WatchBotArmy makes the subjects' series, and says whom to ask how many requests
// Bot Army has yet to answer.
func (r *Recorder) WatchBotArmy(subjects []string, outstanding func() int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.outstanding = outstanding
	for _, name := range subjects {
		r.subject(name)
	}
}

// BotArmyState records how Bot Army dealt with one request: fault is "" for a
// proper answer, a plain no included. The broker's faults are not reported here.
func (r *Recorder) BotArmyState(subject, fault string) {
	now := time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.subject(subject)
	s.At, s.Fault = now, clip(fault, maxDetail)
	if fault == "" {
		s.FaultsInARow = 0
		s.answered.Inc()
	} else {
		s.FaultsInARow++
		s.failed.Inc()
	}
}

func (r *Recorder) subject(name string) *subject {
	s := r.subjects[name]
	if s == nil {
		s = &subject{
			SubjectStatus: SubjectStatus{Subject: name},
			answered:      r.metrics.requests.WithLabelValues(name, "answered"),
			failed:        r.metrics.requests.WithLabelValues(name, "failed"),
		}
		r.subjects[name] = s
	}
	return s
}
