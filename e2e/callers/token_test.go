package callers

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
)

func TestTokenCommands(t *testing.T) {
	s := newRig(t)
	token := s.Callers.Token("new", "aipi", "--expires", "90d")
	info, err := os.Stat(s.Callers.Path)
	testbed.Check(t, err)
	if !regexp.MustCompile(`^aipi_key_[0-9a-f]{48}$`).MatchString(token) || strings.Contains(s.Callers.Text(), token[9:]) || info.Mode() != 0o600 {
		t.Errorf("%q, and with mode %v:\n%s", token, info.Mode(), s.Callers.Text())
	}
	testbed.Contains(t, s.Callers.Text(), fmt.Sprintf("%x", sha256.Sum256([]byte(token))))

	s.Callers.Edit("  aipi:\n", "  # In the kitchen.\n  aipi:\n    rate_limit: 5 # it retries eagerly\n")
	s.Callers.Token("new", "home", "--secret-path")
	s.Callers.Token("new", "trial", "--tools", "random_roll")
	if out := s.Callers.Token("new", "me", "--oauth-subject", "007", "--oauth-issuer", "https://login.example"); out != "" {
		t.Errorf("an account has no secret to print: %q", out)
	}
	testbed.Contains(t, s.Callers.Run("rotate", "aipi").Stderr, "An old secret that still works ends by 2")
	s.Callers.Token("revoke", "Trial")
	testbed.Contains(t, s.Callers.Text(), "# In the kitchen.", "# it retries eagerly")

	list := regexp.MustCompile(`\S+Z`).ReplaceAllString(regexp.MustCompile(` +`).ReplaceAllString(s.Callers.Token("list"), " "), "TIME")
	if want := `NAME CREDENTIAL STATE CREATED EXPIRES TOOLS LIMITS LAST USED
aipi token active TIME TIME all rate_limit=5 unknown
aipi token active TIME TIME all rate_limit=5 unknown
home path active TIME never read-only default unknown
trial - revoked - - random_roll default -
me oauth "007" active TIME never all default unknown`; list != want {
		t.Errorf("the list is\n%s", list)
	}
}

func TestSetChangesToolsAndEveryLimitAndKeepsTheSecret(t *testing.T) {
	s := newRig(t)
	token := s.Callers.Token("new", "aipi")
	s.Callers.Edit("  aipi:\n", "  # In the kitchen.\n  aipi:\n")
	s.Callers.Save(s.Callers.Text() + "    rate_limit: 5 # it retries eagerly\n")
	s.ServeCallers(nil)
	stream := s.Client(token).Connect()

	raise, reset := []string{"set", "aipi", "--read-only", "--text-only"}, []string{"set", "aipi", "--no-text-only"}
	var listed []string
	for _, key := range []string{"rate_limit", "write_limit", "max_calls", "max_sessions", "max_result_bytes", "timeout"} {
		flag, value := "--"+strings.ReplaceAll(key, "_", "-"), "2000"
		if key == "timeout" {
			value = "20s"
		}
		raise, reset, listed = append(raise, flag, value), append(reset, flag, "default"), append(listed, key+"="+value)
	}
	s.Applied(func() { s.Callers.Token(raise...) })
	testbed.WantTools(t, stream.RPC, readOnly)
	testbed.Contains(t, s.Callers.Token("list"), strings.Join(listed, ",")+",text_only")

	s.Applied(func() { s.Callers.Token(reset...) })
	if list := s.Callers.Token("list"); !strings.Contains(list, " default ") || len(s.Log("reload failed")) > 0 {
		t.Errorf("%s\n%v", list, s.Log("reload failed"))
	}
	testbed.Contains(t, s.Callers.Text(), "# In the kitchen.", "# it retries eagerly")
}

func TestAMistakeChangesNothingAndNamesItsCause(t *testing.T) {
	s := newRig(t)
	s.Callers.Token("new", "aipi")
	before := s.Callers.Text()
	for command, cause := range map[string]string{
		"new aipi":                      "already has a credential",
		"new x --tools gtd_task_update": "choose from",
		"new x --tools=":                "--tools is empty",
		"new x --tools all --read-only": "can't be used together",
		"new x --expires=":              "--expires",
		"new x --expires 90":            "such as 12h or 90d",
		"new x --expires 2020-01-01":    "not in the future",
		"new x --oauth-subject me":      "--oauth-issuer",
		"new x --oauth-subject=":        "--oauth-subject",
		"new x --rate-limit 0":          "--rate-limit",
		"set aipi":                      "name something to change",
		"set aipi --timeout 8":          "such as 8s",
		"set aipi --max-calls=":         "--max-calls",
		"set api --read-only":           `no caller is named "api"`,
		"rotate aipi --overlap soon":    "--overlap",
		"revoke api":                    `no caller is named "api"`,
		"list --callers-file=":          "AIPI_BRIDGE_MCP_CALLERS_FILE",
	} {
		if out := s.Callers.Run(strings.Fields(command)...); out.Code == 0 || out.Stdout != "" || !strings.Contains(out.Stderr, cause) || s.Callers.Text() != before {
			t.Errorf("%s: %+v", command, out)
		}
	}
}

func TestCommandsAtOnceLoseNoToken(t *testing.T) {
	s := newRig(t)
	var commands []*testbed.Process
	for i := range 10 {
		commands = append(commands, testbed.Start(t, testbed.Command(t, "bridge", nil, "token", "new", fmt.Sprint("vendor", i), "--callers-file", s.Callers.Path)))
	}
	for _, command := range commands {
		command.Wait()
	}
	for _, command := range commands {
		testbed.Contains(t, s.Callers.Text(), fmt.Sprintf("%x", sha256.Sum256([]byte(strings.TrimSpace(command.Stdout())))))
	}
}

func TestTheListShowsEachCredentialsLastUseWhileTheBridgeRuns(t *testing.T) {
	s := newRig(t)
	old := s.Callers.Token("new", "aipi")
	s.Callers.Token("rotate", "aipi")
	s.ServeCallers(nil)
	s.Client(old).Ping().Want(t, http.StatusOK, "")

	env := testbed.Env{"CALLERS_FILE": s.Callers.Path, "ADMIN_ADDR": strings.TrimPrefix(s.AdminURL, "http://")}
	list := testbed.Succeeds(t, env, "token", "list")
	if !regexp.MustCompile(`LAST USED\naipi .* default +\S+Z\naipi .* default +not since \S+Z\n$`).MatchString(list) {
		t.Errorf("only the old token was used:\n%s", list)
	}

	s.Stop()
	if out := s.Callers.Run("list"); out.Code != 0 || !strings.Contains(out.Stderr, "only a running bridge") {
		t.Errorf("%+v", out)
	}
}
