package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const token = "0123456789abcdefghij"

func secretFile(t *testing.T, content string, mode os.FileMode) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(path, []byte(content), mode); err != nil || os.Chmod(path, mode) != nil {
		t.Fatal(err)
	}
	return path
}

func TestATokenFileAsPeopleSaveIt(t *testing.T) {
	read := func(content string, mode os.FileMode) (string, error) {
		_, secrets, err := parse(t, "TOKEN_FILE="+secretFile(t, content, mode))
		return secrets.Token, err
	}
	utf16 := "\xff\xfe" + strings.Join(strings.Split(token+"\r\n", ""), "\x00") + "\x00"
	contents := []string{token, token + "\r\n\r\n", utf16}
	for _, spelling := range envFileSpellings {
		contents = append(contents, fmt.Sprintf(spelling+"\n", token))
	}
	for _, content := range contents {
		if got, err := read(content, 0o600); got != token {
			t.Errorf("%q reads as %q: %v", content, got, err)
		}
	}
	for content, remedy := range map[string]string{
		"\n": "empty", token[1:]: "20 characters", "Bearer " + token: "one word", token + "\n" + token: "one line", "${" + Prefix + "TOKEN}": "placeholder",
		Prefix + "TOKEN=" + token: "placeholder",
	} {
		if _, err := read(content, 0o400); err == nil || !strings.Contains(err.Error(), remedy) || strings.Contains(err.Error(), token[1:]) {
			t.Errorf("%q: %v", content, err)
		}
	}
	for mode, accepted := range map[os.FileMode]bool{0o400: true, 0o440: true, 0o640: true, 0o660: false, 0o444: false, 0o602: false} {
		if _, err := read(token, mode); (err == nil) != accepted || err != nil && !strings.Contains(err.Error(), "chmod 600") {
			t.Errorf("mode %o: %v", mode, err)
		}
	}
	if _, _, err := parse(t, "TOKEN="+token, "TOKEN_FILE="+secretFile(t, token, 0o600)); err == nil || !strings.Contains(err.Error(), "keep one") {
		t.Errorf("both are set: %v", err)
	}
}

func TestWhatAStrangerCouldGuessIsNoSecret(t *testing.T) {
	for _, name := range []string{"TOKEN", "CLUSTER_SECRET"} {
		for _, value := range []string{
			Prefix + name, "REPLACE_WITH_A_LONG_RANDOM_1", "paste-your-long-token", "changeme-changeme-changeme",
			"op://vault/bridge/credential", "/run/secrets/bridge-token", "~/.config/bridge/token",
			"Production-2027-${SUFFIX}", "${{ vars.Bridge2027Value }}", "{{.Values.bridge.credential}}", "$(cat_the_value_of_this)",
		} {
			wantRefused(t, name+"="+value)
		}
	}
}

func TestRealSecretsAreTakenAsTheyAre(t *testing.T) {
	for _, value := range []string{
		"/x9+Qm2Zr7LkT0vB5nWd3w==", "k7$Qm#2Zr%7L{kT<0vB5nW", "QWERTYUIOPASDFGHJKLZXCVBNM", "#7Qm2Zr7LkT0vB5nWd3wAa", "pa$$word-0123456789abc",
		"k3J9$XQM!V7pL5nR8tW4z", "k3J9<xQ2m>V7pL5nR8tW4z", "exchange-meadow-purple-tiger", "fireplace-with-purple-tiger",
		"donkey-heretic-purple-tiger", "Tr0ub4dor!my-secret-garden-7", "test-k3J9xQ2mV7pL5nR8tW4z",
	} {
		if _, secrets, err := parse(t, "TOKEN="+value); secrets.Token != value {
			t.Errorf("%s reads as %q: %v", value, secrets.Token, err)
		}
	}
}

func TestASecretGivenInPlaceOfItsFileIsNotShown(t *testing.T) {
	for _, variables := range [][]string{
		{"TOKEN_FILE=" + token}, {"CLUSTER_SECRET_FILE=" + token}, {"OAUTH_CLIENT_SECRET_FILE=" + token, "OAUTH_CLIENT_ID=bridge"},
		{"NATS_NKEY=" + token}, {"NATS_CREDS=-----BEGIN\n" + token}, {"NATS_KEY=" + token, "NATS_CERT=a"}, {"TLS_KEY_FILE=" + token, "TLS_CERT_FILE=a"},
	} {
		name, _, _ := strings.Cut(variables[0], "=")
		if _, _, err := parse(t, variables...); err == nil || !strings.Contains(err.Error(), name) || strings.Contains(err.Error(), token) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
