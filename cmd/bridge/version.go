package main

import (
	"fmt"
	"strings"

	"aipibridge/internal/app"
	"aipibridge/internal/mcp"
)

type versionCmd struct{}

func (versionCmd) Run() error {
	build := app.Build()
	_, err := fmt.Printf("aipi-bridge %s\ncommit %s\nMCP revisions %s\n", build.Version, build.Commit, strings.Join(mcp.Revisions, ", "))
	return err
}
