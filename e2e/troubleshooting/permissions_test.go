package troubleshooting

import (
	"net/http"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

const password = "the-bridges-nats-password"

// withUser starts a bridge as a user whom change can alter while the broker runs.
func withUser(t *testing.T, first server.User, env testbed.Env) (r *testbed.Rig, change func(server.User)) {
	t.Helper()
	var running *server.Options
	users := func(bridge server.User) []*server.User {
		bridge.Username = "bridge"
		return []*server.User{&bridge, {Username: "army", Password: "army"}}
	}
	broker := testbed.StartBroker(t, func(o *server.Options) { o.Users, running = users(first), o })
	env["NATS_URL"] = "nats://bridge:" + password + "@" + broker.Addr
	return launch(t, broker, broker.StartArmy(standin.Options{}, nats.UserInfo("army", "army")), env), func(next server.User) {
		options := running.Clone()
		options.Users = users(next)
		testbed.Check(t, broker.Server.ReloadOptions(options))
	}
}

var (
	allowed   = server.User{Password: password}
	noCreates = server.User{Password: password, Permissions: &server.Permissions{Publish: &server.SubjectPermission{Deny: []string{standin.SubjectCreate}}}}
	noInbox   = server.User{Password: password, Permissions: &server.Permissions{Subscribe: &server.SubjectPermission{Allow: []string{"_INBOX.aipi.>"}}}}
)

func TestAChangedPasswordShowsAndHealsWhenItIsChangedBack(t *testing.T) {
	t.Parallel()
	r, change := withUser(t, allowed, testbed.Env{})
	r.AwaitReady()
	change(server.User{Password: "another"})
	awaitOutage(r)
	// nats.go by itself closes for good on the second refusal.
	awaitNATSErrors(r, 3, "authorization")
	change(allowed)
	awaitRecovery(r)
	status := testbed.NewClient(t, r.AdminURL, "").Do(http.MethodGet, "/status.json", "").Body
	if strings.Contains(r.Stop().Stderr+status, password) {
		t.Error("the log or the status page shows the password")
	}
}

func TestADeniedSubjectFailsOnlyItsTool(t *testing.T) {
	t.Parallel()
	r, change := withUser(t, noCreates, testbed.Env{"TIMEOUT": "5m"})
	r.AwaitReady()
	create(r, "denied").Want(t, "unavailable", "denied")
	awaitNATSErrors(r, 1, "publish_denied")
	if line := r.AwaitLog("nats error", "kind", "publish_denied"); !strings.Contains(line["detail"], standin.SubjectCreate) {
		t.Errorf("the log does not name the subject: %v", line)
	}
	wantStatus(r, "/ready", http.StatusOK, "ready")
	roll(r).Want(t, "ok")
	change(allowed)
	awaitRecovery(r)
}

func TestADenialIsNamedAfterAWriteWhoseReplyWasLost(t *testing.T) {
	t.Parallel()
	r, change := withUser(t, allowed, testbed.Env{"TIMEOUT": "4s"})
	r.AwaitReady()
	r.Army.Intercept(standin.SubjectCreate, standin.Drop)
	testbed.Eventually(t, "a lookup finds it", func() bool { return !create(r, "lost").IsError })
	r.AwaitMetric(0, "aipi_bridge_bot_army_requests_outstanding")
	change(noCreates)
	create(r, "denied").Want(t, "unavailable", "denied")
}

func TestNothingIsSentWhileTheInboxIsDenied(t *testing.T) {
	t.Parallel()
	r, change := withUser(t, noInbox, testbed.Env{})
	awaitOutage(r)
	awaitNATSErrors(r, 1, "subscribe_denied")
	change(allowed)
	awaitRecovery(r)
}

func TestAWriteWhoseInboxIsTakenAwayIsUnknown(t *testing.T) {
	t.Parallel()
	r, change := withUser(t, allowed, testbed.Env{"TIMEOUT": shortTimeout})
	r.AwaitReady()
	blind(r) // or a lookup could find the task before the inbox is taken away
	release := r.Army.Hold(standin.SubjectCreate)
	stream := connect(r)
	stream.Send(createRequest(1, "in flight"))
	r.AwaitHandled(standin.SubjectCreate, 1)
	change(noInbox)
	awaitOutage(r)
	release()
	stream.Next().ToolResult(t).Want(t, "outcome_unknown", "may have happened")
	change(allowed)
	awaitRecovery(r, "in flight")
}

func TestTheInboxPrefixFitsANarrowPermission(t *testing.T) {
	t.Parallel()
	r, _ := withUser(t, noInbox, testbed.Env{"NATS_INBOX_PREFIX": "_INBOX.aipi"})
	awaitRecovery(r)
}
