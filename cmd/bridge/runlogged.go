package main

import (
	"os"

	"aipibridge/internal/setup"
)

// ownEnvironment is taken before the settings file is added, whose secrets are not for the ngrok agent.
var ownEnvironment = os.Environ()

// runLoggedCmd is what the services of `aipi-bridge setup` start.
type runLoggedCmd struct {
	Log     string   `arg:""`
	Command []string `arg:"" sep:"none"`
}

func (c *runLoggedCmd) Run() error { return setup.RunLogged(c.Log, c.Command, ownEnvironment) }
