package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"al.essio.dev/pkg/shellescape"

	"aipibridge/internal/access"
	"aipibridge/internal/config"
)

func welcome(out io.Writer, publicAddr, adminAddr string, settings *config.Settings, credential string) {
	url := "http://" + access.Reachable(publicAddr)
	if settings.TLSCertFile != "" {
		url = "https://" + access.Reachable(publicAddr)
	}
	fmt.Fprintf(out, `
This is a demo: the bridge is real, but Bot Army is a stand-in.
Its tasks are examples, and everything is forgotten when you stop it with Ctrl-C.

  SSE              %[1]s/sse
  Streamable HTTP  %[1]s/mcp
  Status page      http://%[2]s/

To call a tool, paste this into another terminal:

  %[3]s %[4]s call %[5]s gtd_task_list

`, url, access.Reachable(adminAddr), credential, bridgeCommand(), shellescape.Quote(url))
}

// bridgeCommand runs the bridge from any folder: the program that is installed beside
// this one, or else the source from which `go run` built this one.
func bridgeCommand() string {
	self, _ := os.Executable()
	if beside, err := exec.LookPath(filepath.Join(filepath.Dir(self), "aipi-bridge")); err == nil {
		return shellescape.Quote(beside)
	}
	source, _ := os.Getwd()
	return "go -C " + shellescape.Quote(source) + " run aipibridge/cmd/bridge"
}
