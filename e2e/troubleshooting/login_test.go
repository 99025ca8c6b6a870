package troubleshooting

import (
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// The tests of files start with one that the broker refuses, and then put the right one
// in its place. That shows both that the broker demands it and that files are read again.

func TestACredentialsFile(t *testing.T) {
	t.Parallel()
	operator, account := testbed.Must(nkeys.CreateOperator()), testbed.Must(nkeys.CreateAccount())
	accountID := testbed.Must(account.PublicKey())
	accounts := &server.MemAccResolver{}
	testbed.Check(t, accounts.Store(accountID, testbed.Must(jwt.NewAccountClaims(accountID).Encode(operator))))
	broker := testbed.StartBroker(t, func(o *server.Options) {
		o.TrustedKeys, o.AccountResolver = []string{testbed.Must(operator.PublicKey())}, accounts
	})
	userOf := func(account nkeys.KeyPair) string {
		user := testbed.Must(nkeys.CreateUser())
		token := testbed.Must(jwt.NewUserClaims(testbed.Must(user.PublicKey())).Encode(account))
		return testbed.TempFile(t, string(testbed.Must(jwt.FormatUserConfig(token, testbed.Must(user.Seed())))))
	}

	file := userOf(testbed.Must(nkeys.CreateAccount()))
	r := launch(t, broker, broker.StartArmy(standin.Options{}, nats.UserCredentials(userOf(account))), testbed.Env{"NATS_CREDS": file})
	awaitOutage(r)
	awaitNATSErrors(r, 1, "authorization")
	testbed.Check(t, os.Rename(userOf(account), file))
	awaitRecovery(r)
}

func TestAnNKey(t *testing.T) {
	t.Parallel()
	user := testbed.Must(nkeys.CreateUser())
	broker := testbed.StartBroker(t, func(o *server.Options) { o.Nkeys = []*server.NkeyUser{{Nkey: testbed.Must(user.PublicKey())}} })

	file := testbed.TempFile(t, string(testbed.Must(testbed.Must(nkeys.CreateUser()).Seed())))
	r := launch(t, broker, broker.StartArmy(standin.Options{}, nats.Nkey(testbed.Must(user.PublicKey()), user.Sign)), testbed.Env{"NATS_NKEY": file})
	awaitOutage(r)
	awaitNATSErrors(r, 1, "authorization")
	testbed.Check(t, os.WriteFile(file, testbed.Must(user.Seed()), 0o600))
	awaitRecovery(r)
}

func TestMutualTLS(t *testing.T) {
	t.Parallel()
	brokerCert, brokerKey := testbed.Certificate(t)
	clientCert, clientKey := testbed.Certificate(t)
	strangerCert, strangerKey := testbed.Certificate(t)
	broker := testbed.StartBroker(t, func(o *server.Options) {
		o.TLSConfig = testbed.Must(server.GenTLSConfig(&server.TLSConfigOpts{CertFile: brokerCert, KeyFile: brokerKey, CaFile: clientCert, Verify: true}))
		o.TLSTimeout = testbed.Patience.Seconds()
	})
	for name, first := range map[string]struct{ ca, cert, key string }{
		"an unknown broker": {strangerCert, clientCert, clientKey},
		"an unknown client": {brokerCert, strangerCert, strangerKey},
	} {
		t.Run(name, func(t *testing.T) {
			army := broker.StartArmy(standin.Options{}, nats.RootCAs(brokerCert), nats.ClientCert(clientCert, clientKey))
			defer army.Stop()
			copyOf := func(path string) string { return testbed.TempFile(t, string(testbed.Must(os.ReadFile(path)))) }
			r := launch(t, broker, army, testbed.Env{"NATS_CA": copyOf(first.ca), "NATS_CERT": copyOf(first.cert), "NATS_KEY": copyOf(first.key)})
			awaitOutage(r)
			if line := r.AwaitLog("nats disconnected"); !strings.Contains(line["detail"], "tls") {
				t.Errorf("the log does not blame TLS: %v", line)
			}
			for setting, right := range map[string]string{"NATS_CA": brokerCert, "NATS_CERT": clientCert, "NATS_KEY": clientKey} {
				testbed.Check(t, os.Rename(copyOf(right), r.Env[setting]))
			}
			awaitRecovery(r)
		})
	}
}

func handshakeFirst(cert, key string, on *atomic.Bool) func(*server.Options) {
	return func(o *server.Options) {
		if on.Load() {
			o.TLSConfig = testbed.Must(server.GenTLSConfig(&server.TLSConfigOpts{CertFile: cert, KeyFile: key}))
			o.TLSTimeout, o.TLSHandshakeFirst = testbed.Patience.Seconds(), true
		}
	}
}

func TestABrokerThatWantsTheTLSHandshakeFirst(t *testing.T) {
	t.Parallel()
	cert, key := testbed.Certificate(t)
	for scheme, trust := range map[string]string{"tls": "NATS_CA", "nats": "SSL_CERT_FILE"} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			if trust == "SSL_CERT_FILE" && runtime.GOOS != "linux" {
				t.Skip("only on Linux does a variable name the system's authorities")
			}
			var secure atomic.Bool
			secure.Store(true)
			broker := testbed.StartBroker(t, handshakeFirst(cert, key, &secure))
			army := broker.StartArmy(standin.Options{}, nats.RootCAs(cert), nats.TLSHandshakeFirst(), nats.NoReconnect())
			r := launch(t, broker, army, testbed.Env{"NATS_URL": scheme + "://" + broker.Addr, trust: cert})
			awaitRecovery(r)

			// Whoever answers there in plain text afterwards gets no login.
			secure.Store(false)
			broker.Restart()
			testbed.Eventually(t, "the bridge has tried again", func() bool {
				return testbed.Must(broker.Server.Varz(nil)).TotalConnections >= 4
			})
			awaitOutage(r)
		})
	}
}

func TestTheLoginVariablesOfTheNATSCLI(t *testing.T) {
	t.Parallel()
	const secret = "p@ss,w/rd#1"
	withToken := func(o *server.Options) { o.Authorization = secret }
	for name, tc := range map[string]struct {
		broker func(*server.Options)
		env    testbed.Env
	}{
		"user and password": {func(o *server.Options) { o.Username, o.Password = "u", secret }, testbed.Env{"NATS_USER": "u", "NATS_PASSWORD": secret}},
		"token":             {withToken, testbed.Env{"NATS_TOKEN": secret}},
		"user as token":     {withToken, testbed.Env{"NATS_USER": secret}},
	} {
		t.Run(name, func(t *testing.T) {
			broker := testbed.StartBroker(t, tc.broker)
			awaitRecovery(launch(t, broker, broker.StartArmy(standin.Options{}, nats.UserInfo("u", secret), nats.Token(secret)), tc.env))
		})
	}
}

func TestABrokerBehindWebSocket(t *testing.T) {
	t.Parallel()
	broker := testbed.StartBroker(t, func(o *server.Options) { o.Websocket = server.WebsocketOpts{Host: "127.0.0.1", Port: -1, NoTLS: true} })
	awaitRecovery(launch(t, broker, broker.StartArmy(standin.Options{}), testbed.Env{"NATS_URL": broker.Server.WebsocketURL()}))
}

func TestABridgeThatExpectsTLSDoesNotFallBackToPlainText(t *testing.T) {
	t.Parallel()
	broker := testbed.StartBroker(t)
	authority, _ := testbed.Certificate(t)
	for _, env := range []testbed.Env{{"NATS_CA": authority}, {"NATS_URL": "tls://" + broker.Addr}} {
		r := launch(t, broker, nil, env)
		if line := r.AwaitLog("nats disconnected"); !strings.Contains(line["detail"], nats.ErrSecureConnWanted.Error()) {
			t.Errorf("the log does not blame TLS: %v", line)
		}
		awaitOutage(r)
	}
}

func TestAnUnusableFileStopsStartUpWithoutShowingIt(t *testing.T) {
	t.Parallel()
	seed := testbed.Must(testbed.Must(nkeys.CreateUser()).Seed())
	seedFile, junk := testbed.TempFile(t, string(seed)), testbed.TempFile(t, "junk")
	for setting, env := range map[string]testbed.Env{
		"NATS_CREDS": {"NATS_CREDS": seedFile},
		"NATS_NKEY":  {"NATS_NKEY": junk},
		"NATS_CERT":  {"NATS_CERT": junk, "NATS_KEY": seedFile},
		"NATS_CA":    {"NATS_CA": seedFile},
	} {
		env["TOKEN"], env["NATS_URL"], env["PORT"], env["ADMIN_ADDR"] = testbed.Token, "nats://"+testbed.DeadEnd(t), "0", "127.0.0.1:0"
		if out := testbed.Run(t, env, "serve"); out.Code == 0 || !strings.Contains(out.Stderr, setting) || strings.Contains(out.Stderr, string(seed)) {
			t.Errorf("%s: exit code %d, %s", setting, out.Code, out.Stderr)
		}
	}
}
