// Package seal derives the ciphers with which replicas hide what they put on the broker.
package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
)

// Derive returns AES-256-GCM with random nonces, under a key that serves only this
// purpose, and extra bytes of further key material. Stored values depend on the order.
func Derive(secret, purpose string, extra int) (cipher.AEAD, []byte, error) {
	keys, err := hkdf.Key(sha256.New, []byte(secret), nil, purpose, extra+32)
	if err != nil {
		return nil, nil, err
	}
	block, err := aes.NewCipher(keys[extra:])
	if err != nil {
		return nil, nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return aead, keys[:extra], err
}
