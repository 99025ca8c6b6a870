package setup

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/sseauth/callers"
)

// A Vendor is a host of MCP tools, and the caller that suits it. The facts are from
// public code, documents and reports: no vendor has been tried live.
type Vendor struct {
	Name  string // for `aipi-bridge connect`, and the caller's
	Title string
	// Credential is empty for a host that starts `aipi-bridge stdio`.
	Credential callers.Kind
	Path       string
	// Limits stay below the vendor's own. A zero one is the bridge's default.
	Limits access.Limits
	// TextOnly is for a host that may give its model both forms of a result.
	TextOnly bool

	format      format
	where, then string
}

// A format is the shape in which a vendor takes its settings.
type format uint8

const (
	asFields format = iota
	asAIPIJSON
	asXiaozhiJSON
	asClaudeCommand
	asStdioCommand
)

const (
	sse = "/sse"
	mcp = "/mcp"
)

func timeout(seconds int) access.Limits {
	return access.Limits{Timeout: time.Duration(seconds) * time.Second}
}

// Vendors lists them in the manual's order.
var Vendors = []Vendor{
	{Name: "aipi", Title: "AIPI", Credential: callers.Token, Path: mcp, format: asAIPIJSON,
		Limits: access.Limits{Timeout: 8 * time.Second, ResultBytes: 8000}, TextOnly: true,
		where: "In AIPI's agent editor, add an MCP server and paste this JSON",
		then:  "Then enable the tools for the agent, choose a model that can call tools, publish it, and sync the device. Test on the device: Preview Chat may call no tool."},
	{Name: "chatgpt", Title: "ChatGPT", Credential: callers.Path, Path: mcp,
		where: `In ChatGPT's settings, turn on developer mode and create a connector with "No authentication"`},
	{Name: "claude", Title: "Claude.ai", Credential: callers.Token, Path: mcp, Limits: timeout(60),
		where: "In Claude.ai's settings, add a custom connector",
		then:  "If your account has no field for a header, run `aipi-bridge token revoke claude`, and then `aipi-bridge connect claude --secret-path`."},
	{Name: "claude-code", Title: "Claude Code", Credential: callers.Token, Path: mcp, format: asClaudeCommand,
		where: "In a terminal, run"},
	{Name: "home-assistant", Title: "Home Assistant", Credential: callers.Path, Path: mcp, Limits: timeout(25), TextOnly: true,
		where: "In Home Assistant, add the Model Context Protocol integration",
		then:  "Then let your conversation agent use it. Its polling makes about 4,300 requests a month, of the 20,000 in ngrok's free plan."},
	{Name: "xiaozhi", Title: "xiaozhi, self-hosted", Credential: callers.Token, Path: sse, format: asXiaozhiJSON, Limits: timeout(25), TextOnly: true,
		where: "Add this to the server's data/.mcp_server_settings.json",
		then:  "Then restart the server."},
	{Name: "xiaozhi-me", Title: "xiaozhi.me", format: asStdioCommand, Limits: access.Limits{ResultBytes: 1024}, TextOnly: true,
		where: "Have xiaozhi.me's outbound pipe start this command on this machine"},
	{Name: "n8n", Title: "n8n", Credential: callers.Token, Path: mcp, Limits: timeout(55),
		where: "In n8n, add an MCP Client Tool node with header authentication"},
	{Name: "dify", Title: "Dify", Credential: callers.Token, Path: mcp, Limits: timeout(25),
		where: "In Dify's tools, add an MCP server"},
	{Name: "elevenlabs", Title: "ElevenLabs", Credential: callers.Token, Path: mcp, Limits: timeout(8),
		where: "In your ElevenLabs agent's tools, add a custom MCP server",
		then:  "Set its response timeout to 10 seconds or more."},
	{Name: "vapi", Title: "Vapi", Credential: callers.Token, Path: mcp, Limits: timeout(15),
		where: "In Vapi's tools, create an MCP tool"},
	{Name: "copilot-studio", Title: "Copilot Studio", Credential: callers.Token, Path: mcp,
		where: "In your Copilot Studio agent's tools, add an MCP server whose API key is a header"},
	{Name: "gemini-api", Title: "Gemini API", Credential: callers.Token, Path: mcp,
		where: "Give the Gemini API this MCP server"},
	{Name: "gemini", Title: "Gemini app", Credential: callers.Path, Path: mcp,
		where: "In the Gemini app, add a custom MCP server",
		then:  "The app is known to take OAuth, and may refuse a secret path. For OAuth, see oauth.md in the manual."},
	{Name: "other", Title: "Any other host", Credential: callers.Token, Path: mcp,
		where: "In the host's MCP settings, enter",
		then:  "A host that has only SSE takes the same URL with /sse in place of /mcp."},
}

// VendorNames lists the names, separated by commas.
func VendorNames() string {
	var names []string
	for _, v := range Vendors {
		names = append(names, v.Name)
	}
	return strings.Join(names, ", ")
}

// findVendor takes a name or a title, in any case and with any punctuation.
func findVendor(typed string) (Vendor, error) {
	key := strings.NewReplacer("-", "", "_", "", ".", "", " ", "", "+", "").Replace
	wanted := key(strings.ToLower(strings.TrimSpace(typed)))
	i := slices.IndexFunc(Vendors, func(v Vendor) bool { return wanted == key(v.Name) || wanted == key(strings.ToLower(v.Title)) })
	switch {
	case i >= 0:
		return Vendors[i], nil
	case wanted == "alexa":
		return Vendor{}, errors.New("the bridge cannot serve Alexa+, which takes only partners' servers, with a kind of OAuth that the bridge does not offer")
	}
	return Vendor{}, fmt.Errorf("no vendor is named %.24q: choose from %s", typed, VendorNames())
}
