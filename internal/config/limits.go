package config

import (
	"time"

	"aipibridge/internal/access"
)

// CallLimits hold under every transport. A named caller may override its own.
type CallLimits struct {
	RateLimit      int           `env:"RATE_LIMIT" default:"20" help:"Requests a second per caller, with a burst of three seconds' worth."`
	WriteLimit     int           `env:"WRITE_LIMIT" default:"30" help:"Creates and completes a minute per caller."`
	MaxCalls       int           `env:"MAX_CALLS" default:"16" help:"Calls in flight per caller."`
	MaxBodyBytes   int           `env:"MAX_BODY_BYTES" default:"65536" help:"Size of one request."`
	MaxResultBytes int           `env:"MAX_RESULT_BYTES" default:"8000" help:"Size of one call's whole response."`
	Timeout        time.Duration `env:"TIMEOUT" default:"8s" help:"Time for one call."`
	WriteWindow    time.Duration `env:"WRITE_WINDOW" default:"2m" help:"Time in which the same write counts as a repeat."`
}

// EdgeLimits hold on the public listener.
type EdgeLimits struct {
	MaxSessions    int `env:"MAX_SESSIONS" default:"64" help:"Streams per caller; one more closes its longest-idle stream."`
	MaxConnections int `env:"MAX_CONNECTIONS" default:"4096" help:"Connections in all."`
}

// PerCaller returns the limits of a caller that may hold this many streams.
func (c CallLimits) PerCaller(sessions int) access.Limits {
	return access.Limits{
		Rate:        c.RateLimit,
		Writes:      c.WriteLimit,
		Calls:       c.MaxCalls,
		Sessions:    sessions,
		ResultBytes: c.MaxResultBytes,
		Timeout:     c.Timeout,
	}
}
