package main

import (
	"os"

	"aipibridge/internal/setup/service"
)

// ownEnvironment is taken before the settings file is added, whose secrets are not for the ngrok agent.
var ownEnvironment = os.Environ()

// runLoggedCmd is what the services of `bridge setup` start.
type runLoggedCmd struct {
	Log     string   `arg:""`
	Command []string `arg:"" sep:"none"`
}

func (c *runLoggedCmd) Run() error { return service.RunLogged(c.Log, c.Command, ownEnvironment) }
