package natsclient

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
)

// DeriveCipher returns the cipher with which replicas hide what they put on the broker:
// AES-256-GCM with random nonces, under a key that serves only this purpose. It also returns
// extra bytes of key material. Stored values depend on their order.
func DeriveCipher(secret, purpose string, extra int) (cipher.AEAD, []byte) {
	// Each of these fails only for a key of the wrong size.
	keys, _ := hkdf.Key(sha256.New, []byte(secret), nil, purpose, extra+32)
	block, _ := aes.NewCipher(keys[extra:])
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead, keys[:extra]
}
