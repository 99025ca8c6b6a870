package outcome

import "sync"

// A Delivery is the writing of an answer that the bridge keeps until its caller has it.
// The caller can read it and call again before the write returns, so that call must Wait.
type Delivery struct {
	// OnWritten may be nil. It is called once, though a resumed stream may carry the answer again.
	OnWritten func()

	mu      sync.Mutex // held during a write
	written bool
}

// Wait returns once no write is under way. A nil Delivery has none.
func (d *Delivery) Wait() {
	if d != nil {
		d.mu.Lock()
		defer d.mu.Unlock()
	}
}

// Missed reports whether the answer is neither written nor being written.
func (d *Delivery) Missed() bool {
	if d == nil || !d.mu.TryLock() {
		return false
	}
	defer d.mu.Unlock()
	return !d.written
}

// Deliver calls write, which writes all of these answers.
func Deliver(all []*Delivery, write func() error) error {
	if len(all) == 0 {
		return write()
	}
	d := all[0]
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := Deliver(all[1:], write); err != nil {
		return err
	}
	if !d.written && d.OnWritten != nil {
		d.OnWritten()
	}
	d.written = true
	return nil
}
