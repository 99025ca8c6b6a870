package setup

import (
	"cmp"
	"os"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/go-json-experiment/json"

	"aipibridge/internal/access"
	"aipibridge/internal/config"
	"aipibridge/internal/sseauth/callers"
)

// Instructions say what a vendor's caller was given, and what to paste where.
func (v Vendor) Instructions(caller callers.Caller, secret string, settings *config.Settings) string {
	base := cmp.Or(settings.PublicURL, LocalURL(settings.Listener))
	var headerField, headerFlag, headerMember string
	notes := "The secret is shown only now."
	if Newest(caller).Kind == callers.Path {
		base += "/k/" + secret
		notes += " It is in the URL, which proxies and ngrok can record."
		if caller.Tools&^access.ReadOnly == 0 {
			notes += "\n$NAME is read-only: it cannot add or complete tasks, or chat. To allow that, run: $PROGRAM token set $NAME --tools all"
		}
	} else {
		headerField = "\n    Header:     Authorization: Bearer " + secret
		headerFlag = " --header 'Authorization: Bearer " + secret + "'"
		headerMember = ",\n      \"headers\": {\"Authorization\": \"Bearer " + secret + `"}`
	}
	if settings.PublicURL == "" {
		remedy := "run `$PROGRAM setup --domain " + exampleDomain + "`"
		if config.HasPackage() {
			remedy = "set AIPI_BRIDGE_MCP_PUBLIC_URL in " + config.PackageSettings + ", restart the service"
		}
		notes += "\nThis URL works only on this machine. For a vendor's cloud, " + remedy + ", and then run `$ROTATE`."
	}
	return strings.NewReplacer(
		"$NAME", caller.Name,
		"$PROGRAM", Program,
		"$ROTATE", v.RotateCommand(caller.Name),
		"$TOOLS", strings.Join(caller.Tools.Names(), ", "),
		"$URL", base,
		"$FIELDS", "    URL:        "+base+"/mcp\n    Transport:  Streamable HTTP"+headerField,
		"$ARGUMENTS", shellescape.Quote(base+"/mcp")+headerFlag,
		"$HEADERS", headerMember,
	).Replace("$NAME may use: $TOOLS.\n\n" + v.text + "\n\n" + notes)
}

// RotateCommand prints the instructions again, with a new secret.
func (v Vendor) RotateCommand(caller string) string {
	command := Program + " connect " + v.Name
	if caller != v.Name {
		command += " --name " + caller
	}
	return command + " --rotate"
}

// StdioInstructions are for a host that starts the bridge itself.
func (v Vendor) StdioInstructions(tools access.Set) string {
	program, _ := os.Executable()
	if exists(programCopy) {
		program = programCopy
	}
	quoted, _ := json.Marshal(program) // a path that JSON cannot hold is left for the owner to fill in
	return strings.NewReplacer(
		"$COMMAND", string(quoted),
		"$BYTES", strconv.Itoa(v.ResultBytes),
		"$TOOLS", strings.Join(callers.ToolWords(tools), ","),
	).Replace(v.text)
}
