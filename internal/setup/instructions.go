package setup

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/access"
	"aipibridge/internal/config"
	"aipibridge/internal/sseauth/callers"
)

// serverName is what a vendor calls the bridge.
const serverName = "bot-army"

// A server is an entry under mcpServers, in the JSON that many hosts take.
type server struct {
	URL     string   `json:"url,omitzero"`
	Type    string   `json:"type,omitzero"`
	Headers headers  `json:"headers,omitzero"`
	Command string   `json:"command,omitzero"`
	Args    []string `json:"args,omitzero"`
}

type headers struct{ Authorization string }

func (s server) json() string {
	document := map[string]map[string]server{"mcpServers": {serverName: s}}
	text, _ := json.Marshal(document, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true)) // strings always encode
	return string(text)
}

// instructions say what a vendor was given, and what to paste where.
func (c Connection) instructions(v Vendor, caller callers.Caller, secret string, settings *config.Settings) string {
	base := cmp.Or(settings.PublicURL, LocalURL(settings.Listener))
	var header headers
	var headerField, headerFlag string
	notes := "The secret is shown only now."
	if caller.Credentials[len(caller.Credentials)-1].Kind == callers.Path {
		base += "/k/" + secret
		notes += " It is in the URL, which proxies and ngrok can record."
		if c.Tools == 0 && caller.Tools&^access.ReadOnly == 0 {
			notes += "\nSo $NAME is read-only: it cannot add or complete tasks, or chat. To allow that, run: $PROGRAM token set $NAME --tools all"
		}
	} else {
		header.Authorization = "Bearer " + secret
		headerField = "\n    Header:     Authorization: Bearer " + secret
		headerFlag = " --header 'Authorization: Bearer " + secret + "'"
	}
	if c.Rotate {
		notes += "\nThe old secret works until " + time.Now().Add(c.Overlap).Format("2 January 15:04 MST") + " at the latest."
	}
	if settings.PublicURL == "" {
		remedy := "run `$PROGRAM setup --domain " + exampleDomain + "`"
		if config.HasPackage() {
			remedy = "set AIPI_BRIDGE_MCP_PUBLIC_URL in " + config.PackageSettings + ", restart the service"
		}
		notes += "\nThis URL works only on this machine. For a vendor's cloud, " + remedy + ", and then run `" + v.rotateCommand(caller.Name) + "`."
	}
	return strings.NewReplacer(
		"$NAME", caller.Name,
		"$PROGRAM", command(),
		"$TOOLS", strings.Join(caller.Tools.Names(), ", "),
		"$FIELDS", "    URL:        "+base+"/mcp\n    Transport:  Streamable HTTP"+headerField,
		"$ARGUMENTS", serverName+" "+shellescape.Quote(base+"/mcp")+headerFlag,
		"$STREAMABLE_JSON", server{URL: base + "/mcp", Type: "streamable", Headers: header}.json(),
		"$SSE_JSON", server{URL: base + "/sse", Headers: header}.json(),
		"$SSE_URL", base+"/sse",
	).Replace("$NAME may use: $TOOLS.\n\n" + v.text + "\n\n" + notes + "\n")
}

// printStdio is for a host that starts the bridge itself.
func (c Connection) printStdio(v Vendor, out io.Writer) error {
	if c.SecretPath || c.Rotate || c.Name != "" || c.Expires != nil {
		return errors.New(v.Title + " starts the bridge itself and has no caller or secret: it takes only --tools or --read-only")
	}
	self, _ := os.Executable()
	if exists(copyPath()) {
		self = copyPath()
	}
	tools := strings.Join(callers.ToolWords(cmp.Or(c.Tools, access.All)), ",")
	entry := server{Command: self, Args: []string{"stdio", "--text-only", "--max-result-bytes", strconv.Itoa(v.ResultBytes), "--tools", tools}}
	_, err := fmt.Fprintln(out, strings.Replace(v.text, "$STDIO_JSON", entry.json(), 1))
	return err
}
