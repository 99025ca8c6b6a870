package ledger

import (
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"aipibridge/internal/outcome"
	"aipibridge/internal/seal"
)

// A value is this byte, then a nonce and an AES-256-GCM box around a storedEntry.
const valueVersion = 1

// sealer hides entries from the other programs on the broker, and keeps them
// from making one up or moving one to another key.
type sealer struct {
	naming []byte
	aead   cipher.AEAD
}

type storedEntry struct {
	State   State     `json:"state"`
	Reason  string    `json:"reason"`
	Detail  string    `json:"detail"`
	TaskID  string    `json:"task_id"`
	Until   time.Time `json:"until"`
	Attempt string    `json:"attempt"`
	Pending bool      `json:"pending"`
	Mark    bool      `json:"mark"`

	CorrelationID string    `json:"correlation_id,omitzero"`
	Completes     string    `json:"completes,omitzero"`
	Sent          time.Time `json:"sent,omitzero"`
	Remembered    time.Time `json:"remembered,omitzero"`
}

func newSealer(secret string) (sealer, error) {
	aead, naming, err := seal.Derive(secret, "aipi-bridge ledger v1", 32)
	return sealer{naming, aead}, err
}

func (s sealer) key(identity []byte) key {
	mac := hmac.New(sha256.New, s.naming)
	mac.Write(identity)
	return key(hex.EncodeToString(mac.Sum(nil)))
}

func (s sealer) seal(k key, e entry) ([]byte, error) {
	plain, err := json.Marshal(storedEntry{
		State: e.State, Reason: e.storedReason(), Detail: e.Detail, TaskID: e.TaskID,
		CorrelationID: e.CorrelationID, Completes: e.Completes,
		Sent: e.Sent.UTC(), Until: e.Until.UTC(), Remembered: e.Remembered.UTC(),
		Attempt: e.Attempt, Pending: e.Pending, Mark: e.Mark,
	})
	if err != nil {
		return nil, err
	}
	return s.aead.Seal([]byte{valueVersion}, nil, plain, boundTo(k)), nil
}

var errForeignValue = errors.New("an entry was not written by a replica")

func (s sealer) open(k key, value []byte) (entry, error) {
	if len(value) == 0 {
		return entry{}, errForeignValue
	}
	if value[0] != valueVersion {
		return entry{}, fmt.Errorf("an entry has format version %d, which this bridge cannot read", value[0])
	}
	plain, err := s.aead.Open(nil, nil, value[1:], boundTo(k))
	if err != nil {
		return entry{}, errForeignValue
	}
	var e storedEntry
	err = json.Unmarshal(plain, &e)
	reason, _ := outcome.Parse(e.Reason)
	return entry{
		Outcome:       Outcome{e.State, reason, e.Detail, e.TaskID},
		CorrelationID: e.CorrelationID, Completes: e.Completes,
		Sent: e.Sent, Until: e.Until, Remembered: e.Remembered,
		Attempt: e.Attempt, Pending: e.Pending, Mark: e.Mark,
	}, err
}

func boundTo(k key) []byte { return append([]byte{valueVersion}, k...) }
