package standin

import (
	"testing"
	"time"
)

func TestAWholeListTakesAboutAsLongAsWasMeasured(t *testing.T) {
	t.Parallel()
	c := Conditions{RealLatency: true}
	for _, m := range []struct{ tasks, page, millis int }{
		{300, 50, 19}, {300, 250, 13}, {300, 500, 13}, {3000, 50, 598}, {3000, 250, 163}, {3000, 500, 138},
	} {
		var took time.Duration
		for left := m.tasks; left > 0; left -= m.page {
			took += c.latency(SubjectList, m.tasks) + c.pageLatency(m.tasks, min(left, m.page), 0)
		}
		if want := time.Duration(m.millis) * time.Millisecond; (took - want).Abs() > want/7 {
			t.Errorf("%d tasks in pages of %d take %v, want about %v", m.tasks, m.page, took, want)
		}
	}
}
