package main

import (
	"context"
	"fmt"
	"time"

	"aipibridge/internal/check"
	"aipibridge/internal/config"
	"aipibridge/internal/setup"
)

// healthCmd is for an image that has no curl. A bridge without NATS passes,
// since restarting it would not help.
type healthCmd struct {
	config.Listener `envprefix:"AIPI_BRIDGE_MCP_"`
}

func (h *healthCmd) Run(ctx context.Context) error {
	client, err := check.New(check.Options{URL: setup.LocalURL(h.Listener), Local: true, Timeout: 4 * time.Second})
	if err != nil {
		return err
	}
	status, err := client.Health(ctx)
	if err != nil {
		return err
	}
	fmt.Println(status)
	return nil
}
