package config

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"
)

func TestServersAsNATSWritesThem(t *testing.T) {
	for list, want := range map[string]string{
		"localhost":                          "nats://localhost",
		"nats://a:4222, b:14223,":            "nats://a:4222,nats://b:14223",
		"TLS://a,b":                          "tls://a,tls://b",
		"wss://a/nats":                       "wss://a/nats",
		"u:p@[::1]:4222,nats://u:p@b":        "nats://u:p@[::1]:4222,nats://u:p@b",
		"nats://u:p@ss@a,nats://v:q%2C%24@b": "nats://u:p%40ss@a,nats://v:q%2C$@b",
		"nats://u:%C3%A9%20@a # main":        "nats://u:%C3%A9%20@a",
	} {
		if s, _, err := parse(t, "NATS_URL="+list); err != nil || s.NATS.DialURL() != want {
			t.Errorf("%s: got %+v and %v, want %s", list, s, err, want)
		}
	}
	for _, list := range []string{
		"nats://", ",", "ssl://u:p@a", "https://a", "nats+tls://a", "tls://a,nats://b", "nats://a,tls://b", "ws://a,wss://b",
		"nats://a:70000", "nats://a nats://b", "nats://a;b", "nats://a/b,c", "u:p@a,u:p@b",
	} {
		wantRefused(t, "NATS_URL="+list)
	}
}

// Whatever a password holds, the URL is refused, or else it reaches only the real host.
func TestNoPieceOfAPasswordIsShownOrDialled(t *testing.T) {
	pieces := []string{"hunter", "7788", ",", "@", ":", "/", "?", "#", " #", " ", "%", "%41", "://", "[", "]", `"`, `\`, ";"}
	random := rand.New(rand.NewPCG(1, 2))
	accepted := 0
	for range 3000 {
		var password string
		for range 1 + random.IntN(6) {
			password += pieces[random.IntN(len(pieces))]
		}
		list := fmt.Sprintf([]string{"nats://hunter:%s@real:4222", "nats://%s@real:4222", "hunter:%s@real:4222"}[random.IntN(3)], password)
		settings := NATS{URL: parseValue(list).text, InboxPrefix: "_INBOX"}
		if err := settings.Check(); err != nil {
			if text := err.Error(); strings.Contains(text, "hunter") || strings.Contains(text, "7788") {
				t.Fatalf("%s: %v", list, err)
			}
			continue
		}
		accepted++
		if dialled, err := url.Parse(settings.DialURL()); err != nil || dialled.Host != "real:4222" || settings.Servers() != "nats://real:4222" {
			t.Fatalf("%s shows as %s, and dials %s", list, settings.Servers(), settings.DialURL())
		}
	}
	if accepted < 100 {
		t.Errorf("only %d were accepted", accepted)
	}
}

func TestALoginAsTheNATSCLIReadsIt(t *testing.T) {
	for variables, want := range map[string]NATSLogin{
		"NATS_USER=u NATS_PASSWORD=p": {User: "u", Password: "p"},
		"NATS_TOKEN=t":                {Token: "t"},
		"NATS_USER=t":                 {Token: "t"},
	} {
		if _, secrets, err := parse(t, strings.Fields(variables)...); err != nil || secrets.NATS != want {
			t.Errorf("%s: %+v, %v", variables, secrets.NATS, err)
		}
	}
}
