// Package program names this program in the commands that it prints. It is
// installed as aipi-bridge or as bridge, and imports nothing of the bridge.
package program

import (
	"os"
	"path/filepath"
	"strings"
)

// Name is the name that was run: aipi-bridge, or otherwise bridge.
var Name = nameOf(os.Args[0])

func nameOf(path string) string {
	if filepath.Base(path) == "aipi-bridge" {
		return "aipi-bridge"
	}
	return "bridge"
}

// Commands gives the name that was run to every `bridge ...` in text.
func Commands(text string) string { return strings.ReplaceAll(text, "`bridge ", "`"+Name+" ") }
