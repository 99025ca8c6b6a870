//go:build external

package interop

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
)

func TestAClientThatAlwaysSubscribesGetsItsTools(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "goclient")
	if out, err := exec.Command("go", "build", "-C", "goclient", "-buildvcs=false", "-o", program).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	rig := testbed.StartRig(t, testbed.Options{})
	for _, c := range []struct{ transport, target, revision string }{
		{"sse", rig.URL + "/sse", lastHandshake},
		{"mcp", rig.URL + "/mcp", stateless},
		{"stdio", testbed.Binary(t, "bridge"), stateless},
	} {
		t.Run(c.transport, func(t *testing.T) {
			client := exec.Command(program, c.transport, c.target)
			client.Env = []string{"TOKEN=" + testbed.Token, "NATS_URL=" + rig.Broker.URL, "HOME=" + t.TempDir()}
			out, err := client.CombinedOutput()
			if err != nil || !strings.HasPrefix(string(out), c.revision+" 7 tools") {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}
