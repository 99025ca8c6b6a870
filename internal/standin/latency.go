package standin

import "time"

// A measurement is how long something took the real task bot, on PostgreSQL, with this many open tasks.
type measurement struct {
	openTasks int
	micros    float64
}

var (
	listTimes   = []measurement{{60, 400}, {300, 1250}, {3000, 7500}} // before the page's own tasks
	taskTimes   = []measurement{{300, 39}, {3000, 31}, {10_000, 31}}  // for each task on a page
	searchTimes = []measurement{{60, 1100}, {600, 5300}, {3000, 45_000}}
)

const (
	measuredTaskBytes = 665

	writeLatency = 48 * time.Millisecond
	upstreamWait = 5 * time.Second
)

// latency is the time that a request takes before its work is done.
func (c Conditions) latency(subject string, openTasks int) time.Duration {
	if c.RealLatency {
		switch subject {
		case SubjectList:
			return c.MessageTime + interpolate(listTimes, openTasks)
		case SubjectSearch:
			return c.MessageTime + interpolate(searchTimes, openTasks)
		case SubjectCreate, SubjectComplete:
			return c.MessageTime + writeLatency
		}
	}
	return c.MessageTime
}

// pageLatency is the time that a page's tasks add. Larger tasks than those measured cost more.
func (c Conditions) pageLatency(openTasks, pageTasks, pageBytes int) time.Duration {
	if !c.RealLatency {
		return 0
	}
	return interpolate(taskTimes, openTasks) * time.Duration(max(pageTasks, pageBytes/measuredTaskBytes))
}

// interpolate takes three measurements. It is flat below the first, and extends the last slope.
func interpolate(measured []measurement, openTasks int) time.Duration {
	if openTasks > measured[1].openTasks {
		measured = measured[1:]
	}
	from := measured[0]
	to := measured[1]
	slope := (to.micros - from.micros) / float64(to.openTasks-from.openTasks)
	micros := from.micros + slope*float64(max(openTasks-from.openTasks, 0))
	return time.Duration(micros * float64(time.Microsecond))
}
