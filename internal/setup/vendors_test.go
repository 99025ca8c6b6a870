package setup

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestTheManualsTableIsThatOfConnect(t *testing.T) {
	manual, err := os.ReadFile("../../docs/vendors.md")
	if err != nil {
		t.Fatal(err)
	}
	var table strings.Builder
	for _, v := range Vendors {
		var own []string
		if v.Seconds != 0 {
			own = append(own, fmt.Sprintf("%d s", v.Seconds))
		}
		if v.ResultBytes != 0 {
			own = append(own, fmt.Sprintf("%d bytes", v.ResultBytes))
		}
		if v.TextOnly {
			own = append(own, "text only")
		}
		credential := "Header"
		if v.SecretPath {
			credential = "Secret path"
		} else if v.Stdio() {
			credential = "None"
		}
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
