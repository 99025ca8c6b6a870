package access

import (
	"cmp"
	"time"
)

// The ranges of the limits. The smallest result still holds any failure or one task.
const (
	MaxCount       = 1_000_000_000
	MinResultBytes = 1024
	MaxResultBytes = 262144
	MinTimeout     = 10 * time.Millisecond
	MaxTimeout     = 15 * time.Minute
)

// Limits bound one caller. The tags are their keys in the callers file.
type Limits struct {
	Rate        int           `yaml:"rate_limit,omitempty"`       // requests a second
	Writes      int           `yaml:"write_limit,omitempty"`      // creates and completes a minute
	Calls       int           `yaml:"max_calls,omitempty"`        // calls in flight
	Sessions    int           `yaml:"max_sessions,omitempty"`     // open streams
	ResultBytes int           `yaml:"max_result_bytes,omitempty"` // the whole encoded response of one call
	Timeout     time.Duration `yaml:"timeout,omitempty"`
}

// Or fills the limits that are zero from defaults.
func (l Limits) Or(defaults Limits) Limits {
	return Limits{
		Rate:        cmp.Or(l.Rate, defaults.Rate),
		Writes:      cmp.Or(l.Writes, defaults.Writes),
		Calls:       cmp.Or(l.Calls, defaults.Calls),
		Sessions:    cmp.Or(l.Sessions, defaults.Sessions),
		ResultBytes: cmp.Or(l.ResultBytes, defaults.ResultBytes),
		Timeout:     cmp.Or(l.Timeout, defaults.Timeout),
	}
}
