package natsclient

import (
	"runtime"
	"sync"
)

// A batch is the reads that are ready together. On one core, nats.go makes a system call
// for each request that is published alone, which is over a tenth of a small call's CPU.
type batch struct {
	mu    sync.Mutex
	ready []*Pending
}

// publish has the first to join publish them all.
func (b *batch) publish(p *Pending) {
	b.mu.Lock()
	b.ready = append(b.ready, p)
	first := len(b.ready) == 1
	b.mu.Unlock()
	if !first {
		return
	}
	runtime.Gosched()
	b.mu.Lock()
	ready := b.ready
	b.ready = nil
	b.mu.Unlock()
	for _, p := range ready {
		p.publish()
	}
}
