package setup

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/access"
	"aipibridge/internal/config"
	"aipibridge/internal/sseauth/callers"
)

// serverName is what a vendor calls the bridge.
const serverName = "bot-army"

// instructions say what a vendor was given, and what to paste where.
func instructions(v Vendor, caller callers.Caller, secret string, settings *config.Settings, defaultTools bool) string {
	base, header := cmp.Or(settings.PublicURL, LocalURL(settings.Listener)), "Bearer "+secret
	if v.Credential == callers.Path {
		base, header = base+"/k/"+secret, ""
	}
	paragraphs := []string{
		fmt.Sprintf("%s may use: %s.", caller.Name, strings.Join(caller.Tools.Names(), ", ")),
		v.where + ":",
		v.settings(base, header),
	}
	if v.format == asAIPIJSON {
		same := ""
		if header != "" {
			same = ", with the same header"
		}
		paragraphs = append(paragraphs, "If it takes only SSE, use this URL"+same+": "+base+sse)
	}
	if v.then != "" {
		paragraphs = append(paragraphs, v.then)
	}

	notes := "The token is shown only now."
	if v.Credential == callers.Path {
		notes = "The URL is the secret, and is shown only now. Proxies and ngrok can record it."
	}
	if v.Credential == callers.Path && defaultTools && caller.Tools&^access.ReadOnly == 0 {
		notes += fmt.Sprintf("\nSo %s is read-only: it cannot add or complete tasks, or chat. To allow that, run: %s",
			caller.Name, command("token", "set", caller.Name, "--tools", "all"))
	}
	if settings.PublicURL == "" {
		notes += "\nThis URL works only on this machine. A vendor's cloud needs your ngrok domain in its place, once you have run: " +
			command("setup", "--domain", exampleDomain)
	}
	return strings.Join(append(paragraphs, notes), "\n\n") + "\n"
}

// settings takes an empty header when the base URL holds the secret.
func (v Vendor) settings(base, header string) string {
	server := jsonServer{URL: base + v.Path}
	command := []string{"claude", "mcp", "add", "--transport", "http", serverName, server.URL}
	fields := "    URL:     " + server.URL
	if header != "" {
		server.Headers = map[string]string{"Authorization": header}
		command = append(command, "--header", "Authorization: "+header)
		fields += "\n    Header:  Authorization: " + header
	}
	switch v.format {
	case asAIPIJSON:
		server.Type = "streamable"
		return server.document()
	case asXiaozhiJSON:
		return server.document()
	case asClaudeCommand:
		return "    " + shellescape.QuoteCommand(command)
	}
	return fields
}

type jsonServer struct {
	URL     string            `json:"url"`
	Type    string            `json:"type,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

func (s jsonServer) document() string {
	document := struct {
		Servers map[string]jsonServer `json:"mcpServers"`
	}{map[string]jsonServer{serverName: s}}
	text, _ := json.Marshal(document, jsontext.WithIndent("  ")) // it holds only checked text
	return string(text)
}

func stdioInstructions(v Vendor, tools access.Set) string {
	self, _ := os.Executable()
	if exists(copyPath()) {
		self = copyPath()
	}
	command := []string{self, "stdio", "--text-only", "--max-result-bytes", strconv.Itoa(v.Limits.ResultBytes)}
	if tools != 0 {
		command = append(command, "--tools", strings.Join(callers.ToolWords(tools), ","))
	}
	return v.where + ":\n\n    " + shellescape.QuoteCommand(command) + "\n\nIt needs no caller and no tunnel, and finds the settings by itself.\n"
}
