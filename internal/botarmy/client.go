// Package botarmy speaks to Bot Army: its subjects, its requests, and what its replies prove.
package botarmy

import (
	"aipibridge/internal/natsclient"
	"aipibridge/internal/telemetry"
)

// A Client sends requests to Bot Army. It is safe for concurrent use.
type Client struct {
	*natsclient.Client
	recorder *telemetry.Recorder
}

// New returns a client that reaches Bot Army through the broker.
func New(broker *natsclient.Client, recorder *telemetry.Recorder) *Client {
	return &Client{broker, recorder}
}
