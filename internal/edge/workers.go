package edge

import "time"

// workers is a pool of goroutines. One that has run a call has grown its stack already,
// which saves 5.6% of the CPU time of a dice roll over SSE. Sending nil stops one.
type workers chan func()

func (w workers) run(job func()) {
	if !w.offer(job) {
		go func() {
			for job := job; job != nil; job = <-w {
				job()
			}
		}()
	}
}

func (w workers) offer(job func()) bool {
	select {
	case w <- job:
		return true
	default:
		return false
	}
}

// stopIdle stops the idle goroutines every second, and all of them when no more jobs can come.
func (w workers) stopIdle(done <-chan struct{}) {
	defer close(w)
	for ticks := time.Tick(time.Second); ; {
		select {
		case <-done:
			return
		case <-ticks:
			for w.offer(nil) {
			}
		}
	}
}
