package setup

import (
	"cmp"
	"crypto/sha256"
	"os"
	"path/filepath"
	"slices"

	"github.com/adrg/xdg"
)

// A service is one of the two that set-up installs.
type service struct {
	name, description string
	command           func() ([]string, error)
	configFile        string   // which it reads only when it starts
	ready             []string // the messages that it has logged once it works
}

var bridgeService = service{
	name:        "aipi-bridge",
	description: "AIPI bridge between MCP clients and Bot Army",
	command:     serveCommand,
	configFile:  "settings.env",
	ready:       []string{"listening", "nats connected"},
}

var tunnelService = service{
	name:        "aipi-bridge-tunnel",
	description: "ngrok agent for the AIPI bridge",
	command:     agentCommand,
	configFile:  agentConfigFile,
	ready:       []string{"started tunnel"},
}

// programCopy is what the services run, since a download or a version manager's folder may
// go away. It is not on PATH, where it would hide a newer program.
var programCopy = filepath.Join(xdg.Home, ".local", "libexec", "aipi-bridge")

func serveCommand() ([]string, error) { return []string{programCopy, "serve"}, nil }

func (s service) isInstalled() bool { return exists(manager().Path(s.name)) }

func (s service) logPath() string { return manager().LogPath(s.name) }

// digestPath holds the digest of the version that set-up last started. It is saved only
// after the start, so a run that fails halfway leaves the service out of date.
func (s service) digestPath() string { return inConfigDir(".started-with-" + s.configFile) }

// A version is all that a service takes up only by a restart.
type version struct {
	definition, program []byte
	digest              []byte // of those two, the configuration and when that was saved
}

// version returns the one that set-up would start now, with this text in the service's configuration file.
func (s service) version(config []byte) (v version, err error) {
	command, commandErr := s.command()
	v.definition = manager().Define(s, append([]string{programCopy, "run-logged", s.logPath(), "--"}, command...))
	self, _ := os.Executable() // or else the read fails
	v.program, err = os.ReadFile(self)
	// The service may have been restarted by hand on a text that has since been changed back.
	var saved []byte
	if info, err := os.Stat(inConfigDir(s.configFile)); err == nil {
		saved = []byte(info.ModTime().UTC().String())
	}
	digest := sha256.Sum256(slices.Concat(v.definition, v.program, config, saved))
	v.digest = digest[:]
	return v, cmp.Or(commandErr, err)
}

// isAt reports whether set-up started this version last, and its files are still in place.
func (s service) isAt(v version) bool {
	return holds(s.digestPath(), v.digest) && holds(manager().Path(s.name), v.definition) && holds(programCopy, v.program)
}
