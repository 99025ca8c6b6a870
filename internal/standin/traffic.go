package standin

// Traffic is what has been asked of Bot Army. A reply that was too large for the
// broker counts at its full size.
type Traffic struct {
	Requests, ReplyBytes, LargestReply int
}

func (t Traffic) plus(more Traffic) Traffic {
	return Traffic{t.Requests + more.Requests, t.ReplyBytes + more.ReplyBytes, max(t.LargestReply, more.LargestReply)}
}

func (a answer) traffic() Traffic {
	return Traffic{1, len(a.body) + len(a.second) + a.lost, max(len(a.body), len(a.second), a.lost)}
}

// Handled counts the requests on a subject whose work is done, answered or not.
func (a *Army) Handled(subject string) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.handled[subject]
}

// Traffic returns a subject's counts since the start or the last ResetTraffic.
func (a *Army) Traffic(subject string) Traffic {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.traffic[subject]
}

// TotalTraffic is Traffic for all subjects together.
func (a *Army) TotalTraffic() (total Traffic) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, traffic := range a.traffic {
		total = total.plus(traffic)
	}
	return total
}

// ResetTraffic starts the counts of Traffic again. Handled goes on.
func (a *Army) ResetTraffic() {
	a.mu.Lock()
	defer a.mu.Unlock()
	clear(a.traffic)
}
