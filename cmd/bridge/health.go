package main

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"

	"aipibridge/internal/config"
	"aipibridge/internal/probe"
)

// healthCmd is for an image that has no curl. A bridge without NATS passes,
// since restarting it would not help.
type healthCmd struct {
	config.Listener `envprefix:"AIPI_BRIDGE_MCP_"`
}

func (h *healthCmd) Run(ctx context.Context) error {
	// Dialling 0.0.0.0 or :: reaches this machine.
	addr := net.JoinHostPort(strings.Trim(h.Host, "[] "), strconv.Itoa(int(h.Port)))
	status, err := probe.LocalHealth(ctx, addr, h.TLSCertFile != "")
	if err != nil {
		return err
	}
	fmt.Println(status)
	return nil
}
