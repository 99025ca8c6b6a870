package faultrun

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"

	"aipibridge/internal/standin"
)

// The breaker stays open for a fraction of its real time, as the run is that much faster than life.
var healthy = standin.Conditions{BreakerTime: 200 * time.Millisecond}

// armyFaults do not wait to be mended: a standby stays until the next fault, and a breaker closes by itself.
func (r *run) armyFaults() []Fault {
	standby := func(kind standin.Standby) func(*rand.Rand) {
		conditions := healthy
		conditions.Standby = kind
		return func(*rand.Rand) { r.Army.Set(conditions) }
	}
	r.Army.Set(healthy)
	subjects := []string{standin.SubjectCreate, standin.SubjectComplete, standin.SubjectSearch, standin.SubjectList}
	faults := []Fault{
		{"a standby's refusal is the only answer", standby(standin.StandbyFirstAnswer)},
		{"a standby's refusal is the first answer", standby(standin.StandbyBothAnswers)},
		{"a breaker opened", func(*rand.Rand) {
			r.Army.OpenBreaker(subjects[0])
			subjects = append(subjects[1:], subjects[0])
		}},
	}
	if r.waitsForSweeps() {
		faults = append(faults, Fault{"a sweep outlasted the wait for it", func(*rand.Rand) { time.AfterFunc(2500*time.Millisecond, r.Army.HoldSweeps()) }})
	}
	return faults
}

// isHidden picks the creates that no lookup can settle within their call. Their clients
// come back after the window, when the task shows.
func isHidden(title string) bool { return randomFor("hiding of "+title).IntN(200) == 0 }

func (r *run) hideTasks(request *nats.Msg, reply []byte) {
	var search struct {
		Query string `json:"query"`
	}
	_ = json.Unmarshal(request.Data, &search) // the army has read the same bytes
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Now().Before(r.hidden[search.Query]) {
		reply = []byte(`{"ok":true,"data":{"tasks":[],"total_count":0,"limit":50,"offset":0}}`)
	}
	standin.Deliver(request, reply)
}

// work is a request that Bot Army carried out.
type work struct {
	at    time.Time
	inbox string
}

// spoilReply runs once the work is done, which is when a lost reply does harm.
func (r *run) spoilReply(request *nats.Msg, reply []byte) {
	var task struct {
		Title string `json:"title"`
		ID    string `json:"task_id"`
	}
	_ = json.Unmarshal(request.Data, &task) // the army has read the same bytes
	name := cmp.Or(task.Title, task.ID)
	r.mu.Lock()
	// A request that the standby answers too comes here twice.
	if !bytes.Contains(reply, []byte("circuit_open")) && !slices.ContainsFunc(r.done[name], func(w work) bool { return w.inbox == request.Reply }) {
		r.done[name] = append(r.done[name], work{time.Now(), request.Reply})
	}
	r.mu.Unlock()

	random := randomFor("reply to " + name)
	switch chance := random.IntN(100); {
	case task.Title != "" && isHidden(task.Title):
		r.count("reply: garbled, and the task hidden from search")
		r.mu.Lock()
		r.hidden[request.Header.Get("x-correlation-id")] = time.Now().Add(r.window()/2 + time.Duration(random.Int64N(int64(r.window()/2))))
		r.mu.Unlock()
		standin.Replace("")(request, reply)
	case chance < 2:
		r.count("reply: dropped")
	case chance < 7:
		r.count("reply: delayed")
		standin.Delay(time.Duration(random.Int64N(int64(r.Timeout*2))))(request, reply)
	case chance < 10:
		r.count("reply: garbled")
		garbled := []string{
			"", string(reply[:random.IntN(len(reply))]), `{"data":{}}`, `{"ok":true,"data":{"task_id":"unknown"}}`,
			`{"ok":false,"error":":timeout","code":"upstream_error"}`,
		}
		if task.Title != "" {
			garbled[2] = `{"ok":true,"data":{}}` // which is a complete's true reply
		}
		standin.Replace(garbled[random.IntN(len(garbled))])(request, reply)
	default:
		standin.Deliver(request, reply)
	}
}
