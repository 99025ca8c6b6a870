package ledger

import (
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"

	"github.com/go-json-experiment/json"
)

// A value in the bucket is this byte, then a nonce and an AES-256-GCM box around its JSON.
const valueVersion = 1

type value struct {
	record
	Pending bool   `json:"pending"` // the state is Unknown, and the sender awaits the reply or has died
	Nonce   string `json:"attempt"` // in an announcement
}

// A sealer hides writes from the other programs on the broker, and keeps those from
// making one up or moving one to another key.
type sealer struct {
	naming []byte
	aead   cipher.AEAD
}

func (s sealer) key(name string) string {
	mac := hmac.New(sha256.New, s.naming)
	mac.Write([]byte(name))
	return hex.EncodeToString(mac.Sum(nil))
}

func (s sealer) seal(key string, v value) []byte {
	if v.State == Sending {
		v.State = Unknown
		v.Pending = true
	}
	plain, _ := json.Marshal(v) // ids and recent times always encode
	return s.aead.Seal([]byte{valueVersion}, nil, plain, boundTo(key))
}

var errForeignValue = errors.New("an entry was not written by a replica, or is in a newer format")

func (s sealer) open(key string, sealed []byte) (v value, err error) {
	if len(sealed) == 0 || sealed[0] != valueVersion {
		return v, errForeignValue
	}
	plain, err := s.aead.Open(nil, nil, sealed[1:], boundTo(key))
	if err != nil {
		return v, errForeignValue
	}
	err = json.Unmarshal(plain, &v)
	if v.State == Unknown && v.Pending && v.inWindow() {
		v.State = Sending
	}
	return v, err
}

func boundTo(key string) []byte { return append([]byte{valueVersion}, key...) }
