package setup

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"aipibridge/internal/access"
)

// A Vendor is a host of MCP tools, and the caller that suits it. The facts are from
// public code, documents and reports: no vendor has been tried live.
type Vendor struct {
	Name       string // for `aipi-bridge connect`, and by default the caller's
	Title      string
	SecretPath bool // it cannot send a header
	TextOnly   bool // it may give its model both forms of a result

	// These stay below the vendor's own limits. Zero is the bridge's default.
	Seconds     int
	ResultBytes int

	text string // what to paste and where, with the $WORDS that instructions.go fills in
}

// Limits are those that the vendor's caller starts with.
func (v Vendor) Limits() access.Limits {
	return access.Limits{Timeout: time.Duration(v.Seconds) * time.Second, ResultBytes: v.ResultBytes}
}

// Stdio reports whether the host starts `aipi-bridge stdio`, and so needs no caller.
func (v Vendor) Stdio() bool { return v.Name == "xiaozhi-me" }

// Vendors lists them in the manual's order.
var Vendors = []Vendor{
	{Name: "aipi", Title: "AIPI", Seconds: 8, ResultBytes: 8000, TextOnly: true, text: `In the agent editor at xdc.aipi.com, add a custom MCP and paste this JSON:

{
  "mcpServers": {
    "bot-army": {
      "url": "$URL/mcp",
      "type": "streamable"$HEADERS
    }
  }
}

If it takes only SSE, change "type", probably to "sse", and change "url" to $URL/sse

Then enable the tools for the agent, choose a model that can call tools, publish it, and sync the device.
Test on the device: Preview Chat may call no tool.`},

	{Name: "chatgpt", Title: "ChatGPT", SecretPath: true, text: `At chatgpt.com/plugins, choose "Add custom MCP server", and "No authentication":

$FIELDS`},

	{Name: "claude", Title: "Claude.ai", Seconds: 60, text: `In Claude.ai, under Customize and then Connectors, add a custom connector:

$FIELDS

Some accounts have no field for a header. If you need one and find none, put the secret in the URL:

    $PROGRAM token revoke $NAME
    $PROGRAM connect claude --name $NAME --secret-path`},

	{Name: "claude-code", Title: "Claude Code", text: `In a terminal, run this. If it has bot-army already, first run: claude mcp remove --scope user bot-army

    claude mcp add --scope user --transport http bot-army $ARGUMENTS`},

	{Name: "home-assistant", Title: "Home Assistant", SecretPath: true, Seconds: 25, TextOnly: true, text: `In Home Assistant, add the Model Context Protocol integration:

$FIELDS

Then let your conversation agent use it. Its polling makes about 4,300 requests a month, of the 20,000 in ngrok's free plan.`},

	{Name: "xiaozhi", Title: "xiaozhi, self-hosted", Seconds: 25, TextOnly: true, text: `Add this to the server's data/.mcp_server_settings.json, and restart the server:

{
  "mcpServers": {
    "bot-army": {
      "url": "$URL/sse"$HEADERS
    }
  }
}`},

	{Name: "xiaozhi-me", Title: "xiaozhi.me", ResultBytes: 1024, TextOnly: true, text: `On this machine, put this in the mcp_config.json of xiaozhi.me's pipe:

{
  "mcpServers": {
    "bot-army": {
      "command": $COMMAND,
      "args": ["stdio", "--text-only", "--max-result-bytes", "$BYTES", "--tools", "$TOOLS"]
    }
  }
}

Then start mcp_pipe.py with no argument, since it would run one as Python.
The bridge needs no caller and no tunnel for this, and finds the settings by itself.`},

	{Name: "n8n", Title: "n8n", Seconds: 55, text: `In n8n, add an MCP Client Tool node with header authentication. Change its transport, which starts as SSE:

$FIELDS`},

	{Name: "dify", Title: "Dify", Seconds: 25, text: `In Dify's tools, add an MCP server:

$FIELDS`},

	{Name: "elevenlabs", Title: "ElevenLabs", Seconds: 8, text: `In your ElevenLabs agent's tools, add a custom MCP server. Change its transport, which starts as SSE:

$FIELDS

Set its response timeout to 10 seconds or more. Unless you change its approval mode, it asks before every call.`},

	{Name: "vapi", Title: "Vapi", Seconds: 15, text: `In Vapi's tools, create an MCP tool:

$FIELDS`},

	{Name: "copilot-studio", Title: "Copilot Studio", text: `In your Copilot Studio agent's tools, add an MCP server whose API key is a header:

$FIELDS`},

	{Name: "gemini-api", Title: "Gemini API", text: `Give the Gemini API this MCP server:

$FIELDS`},

	{Name: "gemini", Title: "Gemini app", SecretPath: true, text: `In the Gemini app, add a custom MCP server:

$FIELDS

The app is known to take OAuth, and may refuse a secret path. For OAuth, see oauth.md in the manual.`},

	{Name: "other", Title: "Any other host", text: `In the host's MCP settings, enter:

$FIELDS

A host that has only SSE takes $URL/sse`},
}

// VendorNames lists the names, separated by commas.
func VendorNames() string {
	var names []string
	for _, v := range Vendors {
		names = append(names, v.Name)
	}
	return strings.Join(names, ", ")
}

// FindVendor takes a name or a title, in any case.
func FindVendor(typed string) (Vendor, error) {
	for _, v := range Vendors {
		if strings.EqualFold(typed, v.Name) || strings.EqualFold(typed, v.Title) {
			return v, nil
		}
	}
	if strings.HasPrefix(strings.ToLower(typed), "alexa") {
		return Vendor{}, errors.New("the bridge cannot serve Alexa+, which takes only partners' servers, with a kind of OAuth that the bridge does not offer")
	}
	return Vendor{}, fmt.Errorf("no vendor is named %.24q: choose from %s", typed, VendorNames())
}
