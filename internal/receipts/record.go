// Package receipts keeps the journal of writes: JSON lines, a file a month,
// each line signed and chained by hash to the one before it.
package receipts

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	formatVersion = 1
	maxLineBytes  = 16 << 10

	recordOpens = `{"v":`

	// The signature is a line's last member, and covers every byte before it.
	signatureOpens  = `,"sig":"`
	signatureCloses = `"}`
	signatureBytes  = len(signatureOpens) + 2*ed25519.SignatureSize + len(signatureCloses)
)

// Event says what a receipt attests.
type Event string

// A write is Sending first, and then Done, NotDone or Unknown. Done may follow
// Unknown, and Told follows a late Done once a caller has heard of it.
const (
	Sending Event = "sending"
	Done    Event = "done"
	NotDone Event = "not_done"
	Unknown Event = "unknown"
	Told    Event = "told"
)

// Receipt is one step of one write.
type Receipt struct {
	Event         Event  `json:"event"`
	Caller        string `json:"caller"`
	Tool          string `json:"tool"`
	Digest        string `json:"digest"`
	CorrelationID string `json:"correlation_id,omitempty"`
	Completes     string `json:"completes,omitempty"`
	TaskID        string `json:"task_id,omitempty"`
	Reason        string `json:"reason,omitempty"`
	Late          bool   `json:"late,omitzero"` // a Done that no caller has heard of
}

// record is a receipt in its place in the chain.
type record struct {
	Version int       `json:"v"`
	Seq     uint64    `json:"seq"`
	Time    time.Time `json:"time"`
	Receipt
	Prev string `json:"prev"`
}

// Head is the last record of a chain. Its hash vouches for all before it.
type Head struct {
	Seq  uint64 `json:"seq"`
	Hash string `json:"hash"`
}

func hashOf(line []byte) string {
	sum := sha256.Sum256(line)
	return hex.EncodeToString(sum[:])
}

// extend returns the signed line that follows the head, and moves the head to it.
func (h *Head) extend(r record, key ed25519.PrivateKey) ([]byte, error) {
	r.Version, r.Seq, r.Prev = formatVersion, h.Seq+1, h.Hash
	object, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	signed := object[:len(object)-1]
	line := fmt.Appendf(nil, "%s%s%x%s", signed, signatureOpens, ed25519.Sign(key, signed), signatureCloses)
	*h = Head{r.Seq, hashOf(line)}
	return line, nil
}

func parse(line []byte) (record, error) {
	var r record
	err := json.Unmarshal(line, &r)
	switch {
	case r.Version > formatVersion:
		return r, fmt.Errorf("it has format version %d, which needs a newer bridge", r.Version)
	case err != nil || r.Version < 1:
		return r, errNotReceipt
	}
	return r, nil
}

var (
	errNotReceipt = errors.New("it is not a receipt")
	errSignature  = errors.New("its signature does not match: it was changed, or signed with another key")
)

func signedBy(line []byte, key ed25519.PublicKey) bool {
	if len(line) < signatureBytes {
		return false
	}
	signed, rest := line[:len(line)-signatureBytes], line[len(line)-signatureBytes:]
	signature, err := hex.DecodeString(string(rest[len(signatureOpens) : len(rest)-len(signatureCloses)]))
	// Only one spelling counts, so that a line has only one hash.
	return err == nil && string(rest) == signatureOpens+hex.EncodeToString(signature)+signatureCloses &&
		ed25519.Verify(key, signed, signature)
}

// torn reports whether a last line, which has no newline, was cut short. One that
// is whole is judged like any other.
func torn(line []byte) bool { return !jsontext.Value(line).IsValid() }

// trim removes what an editor or a copy between systems adds around a line.
func trim(line []byte) []byte { return bytes.Trim(line, "\ufeff\r\n") }

// lastRecord drops whatever damage has left in front of a line's record.
func lastRecord(line []byte) []byte {
	return trim(line[max(0, bytes.LastIndex(line, []byte(recordOpens))):])
}
