package faults

import (
	"crypto/sha256"
	"fmt"
	"testing"
)

// namedCaller writes a callers file whose one caller has this line of settings.
func namedCaller(t *testing.T, setting string) (file, token string) {
	token = "another-callers-token-0123456789"
	return tempFile(t, fmt.Appendf(nil, "version: 1\ncallers:\n  other:\n    tools: all\n    %s\n    credentials:\n      - token_sha256: %x\n",
		setting, sha256.Sum256([]byte(token)))), token
}
