package botarmy

import (
	"slices"
	"sync"
	"time"
)

// A reply over the broker's max_payload gets the task bot disconnected, and nothing
// says how large a task is before it has been sent. So a page is large only where the
// last reading showed the tasks' sizes, and then fills at most half of max_payload.
// Elsewhere it fills a quarter if its tasks are like the heaviest run of tasks seen,
// and stays under max_payload even if each is as large as a caller can make it.
const (
	usualPage      = 20
	largestPage    = 50 // of tasks whose size is unknown; also what a search returns, whatever it is asked for
	largestKnown   = 500
	smallestPage   = 2 // one task of overlap, and a new one
	largestPayload = 1 << 20

	// MaxTaskBytes bounds a new task as JSON.
	MaxTaskBytes    = 18_000
	storedTaskBytes = MaxTaskBytes + 1000 // with the fields that Bot Army adds
	envelopeBytes   = 1000
)

// taskSizes are the sizes of consecutive tasks of the list. They hold no task's text.
type taskSizes struct {
	index    map[string]int // by id
	starts   []int          // for each task, the bytes of those before it
	total    int
	heaviest int // the most that recent has been
}

func (s *taskSizes) has(id string) bool {
	_, found := s.index[id]
	return found
}

func (s *taskSizes) add(t *Task) {
	if t.ID != "" {
		s.index[t.ID] = len(s.starts)
	}
	s.starts = append(s.starts, s.total)
	s.total += t.size
	s.heaviest = max(s.heaviest, s.recent())
}

// meanBefore is the mean size of the tasks just ahead of one. It is always taken over the
// same number, or a small page with one large task would make the next page smaller still.
func (s *taskSizes) meanBefore(i int) int {
	return (s.bytesBefore(i) - s.bytesBefore(max(i-usualPage, 0))) / usualPage
}

func (s *taskSizes) recent() int { return s.meanBefore(len(s.starts)) }

func (s *taskSizes) bytesBefore(i int) int {
	if i == len(s.starts) {
		return s.total
	}
	return s.starts[i]
}

// A pageSizer says how many tasks to ask for.
type pageSizer struct {
	mu        sync.Mutex
	known     taskSizes // of the whole list, when it was last read
	taskBytes int       // to expect of an unknown task; 0 until one has been seen
	lost      span      // a page that may have been too large to arrive
	hitsLost  time.Time // when a search for all tasks last failed, perhaps for the same reason
}

// limit sizes the next page of a walk.
func (p *pageSizer) limit(w *walk, maxPayload int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	room := min(maxPayload, largestPayload)
	limit := usualPage
	if expected := max(p.taskBytes, w.sizes.recent()); expected > 0 {
		limit = min(room/4/expected, largestPage)
	}
	limit = min(limit, room/storedTaskBytes)

	// The list is newest first, so the tasks after a known one are known too, unless
	// there are more of them than there were. For each that has left, the page reaches one further.
	if i, isKnown := p.known.index[w.nextID]; isKnown && w.Total != nil {
		starts := p.known.starts[i:]
		left := len(starts) - (*w.Total - w.next)
		fit := mostTasks
		if end := starts[0] + room/2 - envelopeBytes; end < p.known.total {
			after, _ := slices.BinarySearch(starts, end)
			fit = after - 1
		}
		// Tasks that have grown since the last reading speak for those after them.
		grown := w.sizes.meanBefore(w.sizes.index[w.nextID]) > p.known.meanBefore(i)*5/4
		if left >= 0 && !grown {
			limit = min(max(limit, fit-left), fit, largestKnown)
		}
	}

	// The same request as the lost one would get the task bot disconnected again.
	if w.next < p.lost.end && w.next+limit > p.lost.start {
		quarter := (p.lost.end - p.lost.start) / 4
		limit = max(p.lost.start-w.next, min(limit, quarter))
	}
	return max(limit, smallestPage)
}

// lose notes a page on which the responder timed out, which is how too large a reply shows.
func (p *pageSizer) lose(page span) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lost = page
	p.known = taskSizes{}
}

// hitsFit reports whether a search's hits are likely to arrive. No request can make them fewer.
func (p *pageSizer) hitsFit(maxPayload int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.taskBytes*largestPage < maxPayload && time.Since(p.hitsLost) > 24*time.Hour
}

func (p *pageSizer) loseHits() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hitsLost = time.Now()
}

// learn takes what a walk has seen. Only a reading of the whole list lowers the expected size.
func (p *pageSizer) learn(w *walk) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.taskBytes = max(p.taskBytes, w.sizes.heaviest)
	if w.first == 0 && w.Ended {
		p.known = w.sizes
		p.taskBytes = w.sizes.heaviest
	}
	passed := w.Ended || w.reached >= p.lost.end
	if passed && w.first < p.lost.end {
		p.lost = span{}
	}
}

// noteNewTask expects the usual page to hold one more task of this size.
func (c *Client) noteNewTask(bytes int) {
	p := &c.pages
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.taskBytes > 0 {
		p.taskBytes += max(bytes-p.taskBytes, 0) / usualPage
	}
}
