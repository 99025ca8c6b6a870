package relay

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
)

// keys are one for each use, so that nothing sealed for one opens as another.
type keys struct{ session, request, reply cipher.AEAD }

func deriveKeys(secret string) (keys, error) {
	var k keys
	for use, aead := range map[string]*cipher.AEAD{"session": &k.session, "request": &k.request, "reply": &k.reply} {
		key, err := hkdf.Key(sha256.New, []byte(secret), nil, "aipi-bridge relay v1 "+use, 32)
		if err != nil {
			return k, err
		}
		block, err := aes.NewCipher(key)
		if err != nil {
			return k, err
		}
		if *aead, err = cipher.NewGCMWithRandomNonce(block); err != nil {
			return k, err
		}
	}
	return k, nil
}

// nonceOf returns the random start of a sealed text.
func nonceOf(sealed []byte) []byte { return sealed[:12] }
