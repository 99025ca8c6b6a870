package setup

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"

	"aipibridge/internal/sseauth/callers"
)

func TestTheManualsTableIsThatOfConnect(t *testing.T) {
	manual, err := os.ReadFile("../../docs/vendors.md")
	if err != nil {
		t.Fatal(err)
	}
	var table strings.Builder
	for _, v := range Vendors {
		var own []string
		if v.Limits.Timeout != 0 {
			own = append(own, fmt.Sprintf("%.0f s", v.Limits.Timeout.Seconds()))
		}
		if v.Limits.ResultBytes != 0 {
			own = append(own, fmt.Sprintf("%d bytes", v.Limits.ResultBytes))
		}
		if v.TextOnly {
			own = append(own, "text only")
		}
		credential := map[callers.Kind]string{callers.Token: "Header", callers.Path: "Secret path", "": "None"}[v.Credential]
		fmt.Fprintf(&table, "| `%s` | %s | %s |\n", v.Name, credential, cmp.Or(strings.Join(own, ", "), "Defaults"))
	}
	if !strings.Contains(string(manual), "---|\n"+table.String()+"\n") {
		t.Errorf("the table's rows must be:\n%s", &table)
	}
}

func TestADomainAsPeopleTypeIt(t *testing.T) {
	for _, typed := range []string{"a-1.ngrok-free.dev", " A-1.Ngrok-Free.dev.\r\n", "https://a-1.ngrok-free.dev/", "http://a-1.ngrok-free.dev/mcp"} {
		if domain, err := parseDomain(typed); domain != "a-1.ngrok-free.dev" || err != nil {
			t.Errorf("%q gives %q, %v", typed, domain, err)
		}
	}
	for _, typed := range []string{"a-1", "127.0.0.1", "${NAME}.ngrok-free.app", "<name>.ngrok-free.app", "a.example/prefix", "a.example\nb.example", "u:p@a.example"} {
		if domain, err := parseDomain(typed); err == nil {
			t.Errorf("%q gives %q", typed, domain)
		}
	}
}
