package settings

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/botarmy"
	"aipibridge/internal/ledger"
	"aipibridge/internal/standin"
)

// A guardedBroker has a Bot Army, and a user "bridge" with permissions from deploy/nats.
type guardedBroker struct {
	*testbed.Broker
	army        *standin.Army
	permissions *server.Permissions
}

func startGuardedBroker(t *testing.T, snippet string) guardedBroker {
	t.Helper()
	dir := t.TempDir()
	testbed.Check(t, os.Symlink(testbed.InRepo(t, "deploy/nats/"+snippet), filepath.Join(dir, snippet)))
	testbed.Check(t, os.WriteFile(filepath.Join(dir, "nats.conf"), fmt.Appendf(nil, `
		authorization {
		  users: [
		    {
		      user: bridge
		      password: secret
		      include ./%s
		    }
		    {user: army, password: secret}
		  ]
		}`, snippet), 0o600))
	parsed, err := server.ProcessConfigFile(filepath.Join(dir, "nats.conf"))
	testbed.Check(t, err)
	broker := testbed.StartBroker(t, testbed.JetStream(t), func(o *server.Options) { o.Users = parsed.Users })
	return guardedBroker{broker, broker.StartArmy(standin.Options{}, nats.UserInfo("army", "secret")), parsed.Users[0].Permissions}
}

func (b guardedBroker) startBridge(t *testing.T, clusterSecret string) *testbed.Bridge {
	t.Helper()
	return testbed.StartBridge(t, b.Broker, testbed.Env{
		"NATS_USER": "bridge", "NATS_PASSWORD": "secret", "NATS_INBOX_PREFIX": "_INBOX.aipi", "CLUSTER_SECRET": clusterSecret,
	})
}

func wantNothingDenied(t *testing.T, bridges ...*testbed.Bridge) {
	t.Helper()
	for _, bridge := range bridges {
		if denied := bridge.Log("nats error"); len(denied) > 0 {
			t.Errorf("the bridge needs more than it is given: %v", denied)
		}
	}
}

func TestPermissionsSufficeForABridge(t *testing.T) {
	t.Parallel()
	bridge := startGuardedBroker(t, "bridge.conf").startBridge(t, "")
	testbed.CallEveryTool(t, bridge.Client(testbed.Token).Call)
	wantNothingDenied(t, bridge)
}

func TestPermissionsSufficeForReplicas(t *testing.T) {
	t.Parallel()
	const secret = "a-secret-that-the-replicas-share"
	broker := startGuardedBroker(t, "replica.conf")
	first, second := broker.startBridge(t, secret), broker.startBridge(t, secret)

	stream := first.Client(testbed.Token).Connect()
	stream.Via = second.Client(testbed.Token)
	testbed.CallEveryTool(t, stream.Call)
	for _, replica := range []*testbed.Bridge{first, second} {
		replica.Client(testbed.Token).Call("gtd_task_create", `{"title":"Only once"}`).Want(t, "ok")
	}
	if got := broker.army.Handled("bridge.task.create"); got != 2 {
		t.Errorf("Bot Army got %d creates, want one for each title", got)
	}
	wantNothingDenied(t, first, second)
}

func TestPermissionsAllowNothingElse(t *testing.T) {
	t.Parallel()
	for snippet, needed := range map[string][]string{
		"bridge.conf":  botarmy.Subjects(),
		"replica.conf": slices.Concat(botarmy.Subjects(), []string{"aipi-bridge.relay.>", "_INBOX.aipi.>"}, ledger.BucketSubjects()),
	} {
		t.Run(snippet, func(t *testing.T) {
			broker := startGuardedBroker(t, snippet)
			if got := broker.permissions.Publish.Allow; !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(needed))) {
				t.Errorf("may publish to %q, but needs %q", got, needed)
			}

			conn := broker.Connect(nats.UserInfo("bridge", "secret"), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
			wantDenied := func(subject string, err error) {
				t.Helper()
				testbed.Check(t, errors.Join(err, conn.FlushTimeout(testbed.Patience)))
				if err := conn.LastError(); !errors.Is(err, nats.ErrPermissionViolation) || !strings.Contains(err.Error(), `"`+subject+`"`) {
					t.Errorf("%s was not denied: the last error is %v", subject, err)
				}
			}
			for _, subject := range []string{"bridge.task.update", "bridge.project.list", "_INBOX.other", "$JS.API.STREAM.DELETE.KV_aipi-bridge-ledger"} {
				wantDenied(subject, conn.Publish(subject, nil))
			}
			for _, subject := range []string{">", "bridge.task.create", "_INBOX.>"} {
				_, err := conn.SubscribeSync(subject)
				wantDenied(subject, err)
			}
		})
	}
}
