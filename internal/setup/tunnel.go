package setup

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/adrg/xdg"

	"aipibridge/deploy/ngrok"
	"aipibridge/internal/config"
)

const agentConfigFile = "ngrok.yml"

// hasTunnel reports whether ngrok serves PUBLIC_URL, rather than a proxy of the owner's.
func hasTunnel(settings *config.Settings) bool {
	usesNgrok := exists(inConfigDir(agentConfigFile)) || tunnelService.isInstalled()
	return settings.PublicURL != "" && usesNgrok
}

func (s *installer) wantsTunnel() bool { return s.Domain != "" || hasTunnel(s.settings) }

// notARule matches the comments of ngrok.yml, and the URLs and path prefix that come from the settings.
var notARule = regexp.MustCompile(`(?m)^ *#.*\n|url: .*|'\^\([^)]*\)`)

// writeAgentConfig returns the text that the agent is to run on. It leaves a file with
// the owner's own rules alone, since they may be what keeps strangers out.
func (s *installer) writeAgentConfig() ([]byte, error) {
	if !s.wantsTunnel() {
		return nil, nil
	}
	path := inConfigDir(agentConfigFile)
	prefix := s.settings.PathPrefix
	public := strings.TrimSuffix(s.settings.PublicURL, prefix)
	upstream := LocalURL(s.settings.Listener)

	old, err := os.ReadFile(path)
	if err != nil || notARule.ReplaceAllString(string(old), "") == notARule.ReplaceAllString(ngrok.Config, "") {
		filled := strings.NewReplacer("https://"+exampleDomain, public, "http://127.0.0.1:39895", upstream, "(/prefix)", "("+cmp.Or(prefix, "/prefix")+")")
		text := []byte(filled.Replace(ngrok.Config))
		return text, s.replace(path, text)
	}
	words := strings.Fields(string(old))
	if !slices.Contains(words, public) || !slices.Contains(words, upstream) {
		return nil, fmt.Errorf("%s has been edited, so it was left as it is. Give its endpoint `url: %s` and its upstream `url: %s`, "+
			"or delete it and pass --domain. Then run `aipi-bridge setup` again", path, public, upstream)
	}
	fmt.Printf("Kept %s, which has been edited\n", path)
	return old, nil
}

// agentCommand runs ngrok on its own configuration, which has the authtoken, with
// ours over it. It starts none of the user's other endpoints.
func agentCommand() ([]string, error) {
	agent, err := exec.LookPath("ngrok")
	own := authtokenPath()
	if err != nil || own == "" {
		return nil, errors.New("the tunnel needs ngrok on PATH, with an authtoken. Install it from https://ngrok.com/download, and run " +
			"`ngrok config add-authtoken TOKEN` with the token at https://dashboard.ngrok.com/get-started/your-authtoken. Then run `aipi-bridge setup` again")
	}
	return []string{
		agent, "start", "aipi-bridge", "--config", listItem(own), "--config", listItem(inConfigDir(agentConfigFile)), "--log", "stdout", "--log-format", "json",
	}, nil
}

// listItem quotes a path for --config, which takes a line of comma-separated values.
func listItem(path string) string {
	if strings.ContainsAny(path, `,"`) {
		return `"` + strings.ReplaceAll(path, `"`, `""`) + `"`
	}
	return path
}

var authtokenLine = regexp.MustCompile(`(?m)^[^#\n]*authtoken: *\S`)

// authtokenPath returns the file in which `ngrok config add-authtoken` left one, or "".
func authtokenPath() string {
	for _, dir := range []string{xdg.ConfigHome + "/ngrok", xdg.Home + "/Library/Application Support/ngrok", xdg.Home + "/.config/ngrok", xdg.Home + "/.ngrok2"} {
		path := filepath.Join(dir, "ngrok.yml")
		if text, _ := os.ReadFile(path); authtokenLine.Match(text) {
			return path
		}
	}
	return ""
}
