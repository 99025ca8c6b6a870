package setup

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/adrg/xdg"
	"go.yaml.in/yaml/v3"

	"aipibridge/deploy/ngrok"
	"aipibridge/internal/check"
)

// endpointName is the bridge's entry in the agent's configuration.
const endpointName = "aipi-bridge"

func agentConfigPath() string { return inConfigDir("ngrok.yml") }

// hasTunnel reports whether this run or an earlier one was given a domain.
func (s *installer) hasTunnel() bool {
	return s.Domain != "" || exists(agentConfigPath()) || s.settings.PublicURL != "" && tunnelService.isInstalled(s.manager)
}

type endpoint struct {
	Name     string
	URL      yaml.Node
	Upstream struct{ URL yaml.Node }
}

// writeAgentConfig keeps the endpoint's two URLs in step with the settings. It changes
// no other text, and no URL that was edited, unless a domain was asked for.
func (s *installer) writeAgentConfig() error {
	if !s.hasTunnel() {
		return nil
	}
	path := agentConfigPath()
	text, err := os.ReadFile(path)
	isNew := errors.Is(err, fs.ErrNotExist)
	if isNew {
		text, err = []byte(strings.ReplaceAll(ngrok.Config, "(/prefix)", "("+cmp.Or(s.settings.PathPrefix(), "/prefix")+")")), nil
	}
	var agent struct{ Endpoints []endpoint }
	if err == nil {
		err = yaml.Unmarshal(text, &agent)
	}
	i := slices.IndexFunc(agent.Endpoints, func(e endpoint) bool {
		return e.Name == endpointName && e.URL.Value != "" && e.Upstream.URL.Value != ""
	})
	if err == nil && i < 0 {
		err = fmt.Errorf("it has no endpoint named %s with a url and an upstream url", endpointName)
	}
	if err != nil {
		return fmt.Errorf("%s: %w; correct it, or delete it and pass --domain", path, err)
	}

	lines := strings.SplitAfter(string(text), "\n")
	follow := func(name string, node yaml.Node, value string, asked bool) error {
		if value == "" || node.Value != value && !asked && !s.record.holds(name, []byte(node.Value)) {
			return nil
		}
		lines[node.Line-1] = strings.Replace(lines[node.Line-1], node.Value, value, 1)
		return s.remember(name, []byte(value))
	}
	if err := errors.Join(
		follow("tunnel url", agent.Endpoints[i].URL, strings.TrimSuffix(s.settings.PublicURL, s.settings.PathPrefix()), isNew || s.Domain != ""),
		follow("tunnel upstream", agent.Endpoints[i].Upstream.URL, LocalURL(s.settings.Listener), isNew),
	); err != nil {
		return err
	}
	return s.write(path, []byte(strings.Join(lines, "")), 0o600, "")
}

// agentCommand runs ngrok on its own configuration, which has the authtoken, with
// ours over it. It starts none of the user's other endpoints.
func agentCommand(wanted bool) ([]string, error) {
	if !wanted {
		return nil, nil
	}
	const again = " Then run `aipi-bridge setup` again"
	path, err := exec.LookPath("ngrok")
	if err != nil {
		return nil, errors.New("the tunnel needs ngrok. Install it from https://ngrok.com/download, on a Mac with `brew install ngrok`. " +
			check.NgrokAuthtokenRemedy + again)
	}
	own := authtokenPath()
	if own == "" {
		return nil, errors.New("ngrok has no authtoken in its configuration file. Sign up at https://dashboard.ngrok.com/signup. " +
			check.NgrokAuthtokenRemedy + again)
	}
	return []string{
		path, "start", endpointName, "--config", listItem(own), "--config", listItem(agentConfigPath()), "--log", "stdout", "--log-format", "json",
	}, nil
}

// listItem quotes a path for --config, which takes a line of comma-separated values.
func listItem(path string) string {
	if strings.ContainsAny(path, `,"`) {
		return `"` + strings.ReplaceAll(path, `"`, `""`) + `"`
	}
	return path
}

// authtokenPath returns the file in which `ngrok config add-authtoken` left one, or "".
func authtokenPath() string {
	for _, dir := range []string{
		filepath.Join(xdg.ConfigHome, "ngrok"),
		filepath.Join(xdg.Home, "Library", "Application Support", "ngrok"),
		filepath.Join(xdg.Home, ".config", "ngrok"),
		filepath.Join(xdg.Home, ".ngrok2"),
	} {
		var own struct {
			Authtoken string // in version 2
			Agent     struct{ Authtoken string }
		}
		path := filepath.Join(dir, "ngrok.yml")
		if text, err := os.ReadFile(path); err == nil && yaml.Unmarshal(text, &own) == nil && own.Authtoken+own.Agent.Authtoken != "" {
			return path
		}
	}
	return ""
}
