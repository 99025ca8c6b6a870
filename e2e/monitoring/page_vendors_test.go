//go:build external

package monitoring

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
)

const createCall = `{"name":"gtd_task_create","arguments":{"title":"Oil the gate"}}`

// callersOnly is the settings of a bridge that has a callers file and no single token.
func callersOnly(t *testing.T) testbed.Env {
	return testbed.Env{"CALLERS_FILE": filepath.Join(t.TempDir(), "callers.yaml"), "TOKEN": ""}
}

// follow runs the notices' first command as it is printed, and returns its output.
func (page tab) follow(env testbed.Env) string {
	page.t.Helper()
	command, _, _ := strings.Cut(page.text("#notices .command"), "\n")
	arguments, found := strings.CutPrefix(command, "aipi-bridge ")
	ran := testbed.Run(page.t, testbed.Env{"CALLERS_FILE": env["CALLERS_FILE"], "ADMIN_ADDR": "127.0.0.1:0"}, strings.Fields(arguments)...)
	if !found || ran.Code != 0 {
		page.t.Fatalf("%s: %+v", command, ran)
	}
	return strings.TrimSpace(ran.Stdout)
}

// awaitRoll calls with a token that the bridge may not have read yet.
func awaitRoll(t *testing.T, rig *testbed.Rig, token string) {
	t.Helper()
	testbed.Eventually(t, "the token works", func() bool {
		return rig.Client(token).Do(http.MethodPost, "/mcp", testbed.CallRequest(1, "random_roll", `{"notation":"d6"}`)).Status == http.StatusOK
	})
}

func TestThePageWaitsForAVendorAndTakesNoCheckForOne(t *testing.T) {
	env := callersOnly(t)
	own := issueToken(t, env, "new", "bridge-cli")
	rig := testbed.StartRig(t, testbed.Options{Env: env})
	page := openTab(t, rig.AdminURL)
	page.await("#notices", "aipi-bridge connect aipi")
	page.checkLayouts("empty")

	vendor := issueToken(t, env, "new", "aipi")
	rig.Env["ADMIN_ADDR"] = strings.TrimPrefix(rig.AdminURL, "http://")
	rig.Restart()
	rig.AwaitReady()
	rig.Client("").Do(http.MethodGet, "/favicon.ico", "")
	if report := testbed.Run(t, testbed.Env{"TOKEN": own}, "check", rig.URL); report.Code != 0 {
		t.Fatalf("%+v", report)
	}
	page.await("#events", "bridge-cli", "missing_token", "random_roll")
	page.await(vendorsStep, "Waiting for aipi")
	page.await(admissionStep+".good", "No trouble")
	page.wantNone("#notices li")

	// The check gets in, which says nothing of a vendor's wrong token.
	rig.Client(wrongToken).Do(http.MethodGet, "/sse", "")
	rig.Client(own).Call("gtd_task_complete", `{}`)
	page.await("#events", "gtd_task_complete")
	page.await("#notices", "invalid_token")

	awaitRoll(t, rig, vendor)
	page.await(vendorsStep+".good", "Heard", "aipi")
}

func TestANoticeGoesWithItsCause(t *testing.T) {
	env := callersOnly(t)
	token := issueToken(t, env, "new", "aipi")
	rig := testbed.StartRig(t, testbed.Options{Env: env})
	page := openTab(t, rig.AdminURL)

	rig.Client(wrongToken).Do(http.MethodGet, "/sse", "")
	page.await(admissionStep+".warn", "invalid_token")
	page.await("#notices", "aipi-bridge connect aipi --rotate")

	rig.Client(token).Open()
	page.await(admissionStep+".good", "No trouble")
	page.await("#notices .warn", "aipi opened a stream and has posted nothing", "A proxy may hold back")
	page.wantNo("#notices", "invalid_token")

	rig.Client(token).RPC("tools/list", `{}`)
	page.await("#notices", "aipi listed the tools", "enable the tools")

	rig.Client(token).Do(http.MethodPost, "/messages", "{}")
	page.await("#notices", "missing_session")
	page.wantNo("#notices", "The connection works")
	rig.Client(token).RPC("tools/list", `{}`)
	page.await("#notices", "aipi listed the tools")

	testbed.Run(t, env, "token", "revoke", "aipi")
	page.awaitNo("#notices", "aipi listed the tools")
}

func TestTheRemedyForAMissingToolWorksAndKeepsTheOthers(t *testing.T) {
	env := callersOnly(t)
	token := issueToken(t, env, "new", "hall", "--tools", "random_roll,gtd_task_list")
	rig := testbed.StartRig(t, testbed.Options{Env: env})
	page := openTab(t, rig.AdminURL)
	hall := rig.Client(token)
	hall.RPC("tools/call", createCall)
	hall.Call("random_roll", `{"notation":"d6"}`).Want(t, "ok")
	page.await(vendorsStep, "Heard")
	page.await("#notices", "If hall should have gtd_task_create")

	page.follow(env)
	page.awaitNone("#notices li")
	hall.Call("gtd_task_create", `{"title":"Oil the gate"}`).Want(t, "ok")
	hall.Call("gtd_task_list", `{}`).Want(t, "ok")
	hall.Call("random_roll", `{"notation":"d6"}`).Want(t, "ok")
}

func TestThePageFollowsTheCredentialInUse(t *testing.T) {
	env := callersOnly(t)
	old := issueToken(t, env, "new", "kitchen", "--expires", "3d")
	rig := testbed.StartRig(t, testbed.Options{Env: env})
	page := openTab(t, rig.AdminURL)
	awaitRoll(t, rig, old)
	page.await("#notices .warn", "The credential of kitchen expires in 2 days")

	tomorrow := time.Now().Add(24 * time.Hour).Format("Jan 2")
	fresh := regexp.MustCompile(`aipi_key_\w+`).FindString(page.follow(env))
	page.await("#notices .warn", "kitchen still uses an old credential, which expires in 23 h ("+tomorrow)

	awaitRoll(t, rig, fresh)
	page.awaitNone("#notices li")
}

func TestThePageWarnsOfTheLastOfManyCallers(t *testing.T) {
	entries := map[string]string{}
	for i := range 56 {
		entries[fmt.Sprint("caller", i)] = "tools: all"
	}
	env := testbed.Env{"CALLERS_FILE": testbed.TempFile(t, testbed.CallersFile(entries))}
	issueToken(t, env, "new", "visitor", "--expires", "1h")
	page := openTab(t, testbed.StartRig(t, testbed.Options{Env: env}).AdminURL)
	page.await("#notices .warn", "The credential of visitor expires in 59 min")
}
