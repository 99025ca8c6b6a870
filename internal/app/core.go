package app

import (
	"aipibridge/internal/botarmy"
	"aipibridge/internal/ledger"
	"aipibridge/internal/mcp"
	"aipibridge/internal/natsclient"
	"aipibridge/internal/tools"
)

// openCore wires what every transport shares: the MCP server, the tools, and their
// ways to Bot Army. The caller closes the ledger.
func openCore(broker *natsclient.Client, options ledger.Options) (*mcp.Server, *ledger.Ledger, error) {
	army := botarmy.New(broker, options.Recorder)
	options.Look = army.Look
	writes, err := ledger.Open(options)
	if err != nil {
		return nil, nil, err
	}
	return mcp.NewServer(tools.New(army, writes, options.Recorder), options.Recorder, Version), writes, nil
}
