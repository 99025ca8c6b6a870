package security

import (
	"net/url"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"aipibridge/e2e/testbed"
)

// Ways to write NATS_URL, right and wrong. HOST is a broker's host and port.
var brokerURLs = []string{
	"nats://bridge:SECRET@HOST", "nats://SECRET@HOST", "bridge:SECRET@HOST", "SECRET@HOST", "NATS://SECRET:SECRET@HOST/",
	"tls://bridge:SECRET@HOST", "ws://bridge:SECRET@HOST", "ssl://bridge:SECRET@HOST", "nats:/bridge:SECRET@HOST", "nats//bridge:SECRET@HOST",
	"nats://HOST,nats://bridge:SECRET@HOST", "nats://bridge:SECRET@HOST, ws://SECRET@HOST", "nats://bridge:SECRET@HOST nats://HOST",
	`"nats://bridge:SECRET@HOST"`, "nats://bridge:SECRET@", "nats://bridge:SECRET", "nats://bridge:SECRET@HOST:x",
	"nats://HOST/SECRET", "nats://HOST?token=SECRET", "nats://HOST#SECRET", "SECRET://HOST",
}

// A password with such a mark in it makes the URL name some other host, so these
// runs only check the settings, and connect to nothing.
func TestADryRunShowsNoPartOfABrokersPassword(t *testing.T) {
	t.Parallel()
	g, host := newGenerator(100), testbed.DeadEnd(t)
	marks := []string{"", ",", "@", "/", ":", "#", "?", "%", " ", "[", "@,", "://"}
	for i, form := range brokerURLs {
		tried := []string{"", marks[1+g.IntN(len(marks)-1)]}
		if i < 2 {
			tried = marks
		}
		for _, mark := range tried {
			password := g.text(base62, 14) + mark + g.text(base62, 14)
			leaks := newDetector(t)
			leaks.watch("the password", password)
			address := strings.NewReplacer("SECRET", password, "HOST", host).Replace(form)
			output := testbed.Run(t, testbed.Env{"NATS_URL": address, "TOKEN": testbed.Token}, "serve", "--dry-run")
			leaks.search("--dry-run with "+address, output.Stdout+output.Stderr)
			if i == 0 && mark == "" && !strings.Contains(output.Stdout, host) {
				t.Errorf("the broker is not named: %+v", output)
			}
		}
	}
}

func TestARunningBridgeShowsNoBrokersPassword(t *testing.T) {
	t.Parallel()
	g := newGenerator(101)
	right, wrong := g.text(base62, 14)+",@/%"+g.text(base62, 14), g.text(base62, 28)
	broker := testbed.StartBroker(t, func(o *server.Options) { o.Username, o.Password = "bridge", right })
	for _, c := range []struct{ name, scheme, user, host, logged string }{
		{"accepted", "nats", "bridge:" + url.QueryEscape(right), broker.Addr, "nats connected"},
		{"refused", "nats", "bridge:" + wrong, broker.Addr, "nats disconnected"},
		{"as a token", "nats", wrong, broker.Addr, "nats disconnected"},
		{"without TLS", "tls", "bridge:" + wrong, broker.Addr, "nats disconnected"},
		{"without WebSocket", "ws", "bridge:" + wrong, broker.Addr, "nats disconnected"},
		{"no broker", "nats", "bridge:" + wrong, testbed.ClosedPort(t), "nats disconnected"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			leaks := newDetector(t)
			leaks.watch("the password", right)
			leaks.watch("the wrong password", wrong)
			bridge := testbed.LaunchBridge(t, testbed.Env{"NATS_URL": c.scheme + "://" + c.user + "@" + c.host})
			bridge.AwaitLog(c.logged)
			leaks.search("a result", bridge.Client(testbed.Token).Call("random_roll", dice).Text)
			leaks.stopAndSearch(bridge)
		})
	}
}
