package faults

import (
	"os"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// Each test starts with a file that the broker refuses, and then puts the right one
// in its place. That shows both that the broker demands it and that files are read again.

func TestACredentialsFile(t *testing.T) {
	t.Parallel()
	operator, account := must(nkeys.CreateOperator()), must(nkeys.CreateAccount())
	accountID := must(account.PublicKey())
	accounts := &server.MemAccResolver{}
	check(t, accounts.Store(accountID, must(jwt.NewAccountClaims(accountID).Encode(operator))))
	broker := testbed.StartBroker(t, func(o *server.Options) {
		o.TrustedKeys, o.AccountResolver = []string{must(operator.PublicKey())}, accounts
	})
	userOf := func(account nkeys.KeyPair) string {
		user := must(nkeys.CreateUser())
		token := must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account))
		return tempFile(t, must(jwt.FormatUserConfig(token, must(user.Seed()))))
	}

	file := userOf(must(nkeys.CreateAccount()))
	r := newRig(t, broker, broker.StartArmy(standin.Options{}, nats.UserCredentials(userOf(account))), testbed.Env{"NATS_CREDS": file})
	r.awaitOutage()
	r.awaitMetric(1, "nats_errors_total", "kind", "authorization")
	check(t, os.Rename(userOf(account), file))
	r.awaitRecovery()
}

func TestAnNKey(t *testing.T) {
	t.Parallel()
	user := must(nkeys.CreateUser())
	broker := testbed.StartBroker(t, func(o *server.Options) { o.Nkeys = []*server.NkeyUser{{Nkey: must(user.PublicKey())}} })

	file := tempFile(t, must(must(nkeys.CreateUser()).Seed()))
	r := newRig(t, broker, broker.StartArmy(standin.Options{}, nats.Nkey(must(user.PublicKey()), user.Sign)), testbed.Env{"NATS_NKEY": file})
	r.awaitOutage()
	r.awaitMetric(1, "nats_errors_total", "kind", "authorization")
	check(t, os.WriteFile(file, must(user.Seed()), 0o600))
	r.awaitRecovery()
}

func TestMutualTLS(t *testing.T) {
	t.Parallel()
	brokerCert, brokerKey := testbed.Certificate(t)
	clientCert, clientKey := testbed.Certificate(t)
	strangerCert, strangerKey := testbed.Certificate(t)
	broker := testbed.StartBroker(t, func(o *server.Options) {
		o.TLSConfig = must(server.GenTLSConfig(&server.TLSConfigOpts{CertFile: brokerCert, KeyFile: brokerKey, CaFile: clientCert, Verify: true}))
		o.TLSTimeout = testbed.Patience.Seconds()
	})
	for name, first := range map[string]struct{ ca, cert, key string }{
		"an unknown broker": {strangerCert, clientCert, clientKey},
		"an unknown client": {brokerCert, strangerCert, strangerKey},
	} {
		t.Run(name, func(t *testing.T) {
			army := broker.StartArmy(standin.Options{}, nats.RootCAs(brokerCert), nats.ClientCert(clientCert, clientKey))
			defer army.Stop()
			copyOf := func(path string) string { return tempFile(t, must(os.ReadFile(path))) }
			r := newRig(t, broker, army, testbed.Env{"NATS_CA": copyOf(first.ca), "NATS_CERT": copyOf(first.cert), "NATS_KEY": copyOf(first.key)})
			r.awaitOutage()
			if line := r.AwaitLog("nats disconnected"); !strings.Contains(line["detail"], "tls") {
				t.Errorf("the log does not blame TLS: %v", line)
			}
			for setting, right := range map[string]string{"NATS_CA": brokerCert, "NATS_CERT": clientCert, "NATS_KEY": clientKey} {
				check(t, os.Rename(copyOf(right), r.Env[setting]))
			}
			r.awaitRecovery()
		})
	}
}

func TestABridgeThatExpectsTLSDoesNotFallBackToPlainText(t *testing.T) {
	t.Parallel()
	broker := testbed.StartBroker(t)
	authority, _ := testbed.Certificate(t)
	for _, env := range []testbed.Env{{"NATS_CA": authority}, {"NATS_URL": "tls://" + broker.Addr}} {
		r := newRig(t, broker, nil, env)
		if line := r.AwaitLog("nats disconnected"); !strings.Contains(line["detail"], nats.ErrSecureConnWanted.Error()) {
			t.Errorf("the log does not blame TLS: %v", line)
		}
		r.awaitOutage()
	}
}

func TestAnUnusableFileStopsStartUpWithoutShowingIt(t *testing.T) {
	t.Parallel()
	seed := must(must(nkeys.CreateUser()).Seed())
	seedFile, junk := tempFile(t, seed), tempFile(t, []byte("junk"))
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
