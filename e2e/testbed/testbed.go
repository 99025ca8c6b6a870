// Package testbed holds the real parts that tests share: a broker, a stand-in
// Bot Army, the built programs, plain MCP clients and a link that can be cut.
// Everything listens on loopback, fails the test when it cannot do its job, and
// stops when the test ends. It imports none of the packages that it helps test.
package testbed

import (
	"testing"
	"time"
)

// Token is the credential of a Bridge that was given no other.
const Token = "testbed-token-0123456789abcdef"

// Patience bounds every wait. It is long because it only runs out in a failing
// test, and a busy machine must not fail a good one.
const Patience = time.Minute

// Eventually waits until the condition holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	if !await(holds) {
		t.Fatalf("gave up waiting until %s", what)
	}
}

func await(holds func() bool) bool {
	began := time.Now()
	for !holds() {
		waited := time.Since(began)
		if waited > Patience {
			return false
		}
		// Asking costs CPU, so a long wait asks less often.
		time.Sleep(min(2*time.Millisecond+waited/8, 100*time.Millisecond))
	}
	return true
}

// Check fails the test at once if err is not nil.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Must returns the value, or panics with the error: Must(os.ReadFile(path)).
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
