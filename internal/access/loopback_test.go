package access

import "testing"

func TestHost(t *testing.T) {
	for name, want := range map[string]bool{
		"localhost": true, "LocalHost": true, "127.0.0.1": true, "127.9.9.9": true, "::1": true, "::ffff:127.0.0.1": true,
		"": false, "0.0.0.0": false, "localhost.example": false, "127.0.0.1.example": false, "192.0.2.1": false,
	} {
		if IsLoopback(name) != want {
			t.Errorf("%q: want %t", name, want)
		}
	}
}

func TestReachable(t *testing.T) {
	for listening, want := range map[string]string{
		":80": "127.0.0.1:80", "0.0.0.0:80": "127.0.0.1:80", "[::]:80": "127.0.0.1:80",
		"[::1]:80": "[::1]:80", "192.0.2.1:80": "192.0.2.1:80", "bridge:80": "bridge:80",
	} {
		if got := Reachable(listening); got != want {
			t.Errorf("%s: got %s, want %s", listening, got, want)
		}
	}
}
