package redact

import (
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestNamesAndOriginsStay(t *testing.T) {
	for _, name := range []string{
		"claude-ai 0.1.0", "Visual Studio Code - Insiders 1.104.0-insider", "@modelcontextprotocol/inspector", "@n8n/n8n-nodes-langchain.mcpClientTool",
		"github-copilot-developer", "XiaozhiMCPClientSession", "mcp-remote-fallback-test (via mcp-remote 0.18.3)", "gtd_task_create_recurring",
		"https://playground.ai.cloudflare.com", "https://a1b2c3d4.ngrok-free.app", "http://192.168.100.200:8123", "http://[2001:db8::1]:8443",
		"chrome-extension://abcdefghijklmnopabcdefghijklmnop", "moz-extension://0f8b1c2d-3e4f-4a5b-8c6d-7e8f9a0b1c2d", "小智语音助手的客户端",
		"https://3f2a9c1b7d4e.ngrok-free.app", "https://d111111abcdef8.cloudfront.net", "https://x7k2m9qp-6274.euw.devtunnels.ms:8443",
		"v0.0.0-20250101120000-abcdef123456", "v1.2.1-0.20250101120000-abcdef123456+dirty", "0.9.0-nightly.20251003.a1b2c3d4", "0.4.0-preview.1+8a9b0c1d2e3f",
	} {
		if got := Random(name); got != name {
			t.Errorf("%s became %s", name, got)
		}
	}
}

func TestGeneratedTokensGo(t *testing.T) {
	from := func(alphabet string) func([]byte) string {
		return func(b []byte) string {
			for i := range b {
				b[i] = alphabet[int(b[i])%len(alphabet)]
			}
			return string(b)
		}
	}
	for shape, encode := range map[string]func([]byte) string{
		"hex":       func(b []byte) string { return hex.EncodeToString(b[:16]) },
		"base32":    func(b []byte) string { return base32.StdEncoding.EncodeToString(b[:15]) },
		"base64":    func(b []byte) string { return base64.StdEncoding.EncodeToString(b[:24]) },
		"base64url": base64.RawURLEncoding.EncodeToString,
		"UUID":      func(b []byte) string { return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:16]) },
		"letters":   from("abcdefghijklmnopqrstuvwxyz"),
		"digits":    from("0123456789"),
		"password":  from(`abcdefghijkLMNOPQRSTUVW0123456789!#$%&*+=?^"\`),
	} {
		source := rand.NewChaCha8([32]byte{1}) // one each, since the shapes come in any order
		for range 500 {
			random := make([]byte, 32)
			source.Read(random) //nolint:errcheck // it never fails
			token := encode(random)
			for _, text := range []string{"my client " + token, "my client https://" + token + ".example", "my client 1.0.0-" + token} {
				if got := Random(text); got != "my client "+mark {
					t.Fatalf("%s: %s", shape, got)
				}
			}
		}
	}
}
