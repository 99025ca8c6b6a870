package loopback

import "testing"

func TestHost(t *testing.T) {
	for name, want := range map[string]bool{
		"localhost": true, "LocalHost": true, "127.0.0.1": true, "127.9.9.9": true, "::1": true, "::ffff:127.0.0.1": true,
		"": false, "0.0.0.0": false, "localhost.example": false, "127.0.0.1.example": false, "192.0.2.1": false,
	} {
		if Host(name) != want {
			t.Errorf("%q: want %t", name, want)
		}
	}
}
