// Package ngrok holds the agent's configuration, so that `aipi-bridge setup` writes the
// same file that an operator copies by hand.
package ngrok

import _ "embed"

// Config is ngrok.yml.
//
//go:embed ngrok.yml
var Config string
