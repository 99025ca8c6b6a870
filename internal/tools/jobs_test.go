package tools

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"aipibridge/internal/outcome"
)

// ask is a call that joins a job and ends at once.
func (js *jobs) ask(caller, question string) (*job, jobMatch) {
	j, match := js.join(caller, question)
	js.leave(j)
	return j, match
}

func TestAJobExpiresAfterFifteenMinutesHoweverOftenItIsAskedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		js := newJobs()
		first, _ := js.ask("voice", "what is next")
		js.expectReturn(first)
		time.Sleep(15*time.Minute - time.Second)
		if j, match := js.ask("voice", "What is next?"); match != awaitedJob || j != first {
			t.Fatal("the job was forgotten early")
		}
		time.Sleep(time.Second)
		second, match := js.ask("voice", "what is next")
		if match != newJob {
			t.Fatal("the job outlived its time")
		}
		js.forget(first)
		if j, _ := js.ask("voice", "what is next"); j != second {
			t.Fatal("forgetting a job took its successor along")
		}
	})
}

func TestAJobIsAbandonedOnceItsCallerHasMovedOn(t *testing.T) {
	for name, row := range map[string]struct {
		meanwhile func(*jobs, *job)
		want      jobMatch
	}{
		"a prompt retry":            {func(*jobs, *job) { time.Sleep(retryTime - 2*time.Second) }, awaitedJob},
		"ten minutes later":         {func(*jobs, *job) { time.Sleep(10 * time.Minute) }, abandonedJob},
		"after a write":             {func(js *jobs, _ *job) { js.noteWrite("voice") }, abandonedJob},
		"after another's write":     {func(js *jobs, _ *job) { js.noteWrite("other") }, awaitedJob},
		"it was told to ask again":  {func(js *jobs, j *job) { js.expectReturn(j); js.noteWrite("voice"); time.Sleep(10 * time.Minute) }, awaitedJob},
		"another call still waits":  {func(js *jobs, _ *job) { js.join("voice", "how many"); time.Sleep(10 * time.Minute) }, awaitedJob},
		"it timed out a while ago":  {func(_ *jobs, j *job) { timeOut(j); time.Sleep(retryTime) }, newJob},
		"it timed out a moment ago": {func(_ *jobs, j *job) { timeOut(j) }, awaitedJob},
	} {
		synctest.Test(t, func(t *testing.T) {
			js := newJobs()
			j, _ := js.ask("voice", "how many")
			time.Sleep(time.Second)
			row.meanwhile(js, j)
			if _, match := js.ask("voice", "how many"); match != row.want {
				t.Errorf("%s: got %d, want %d", name, match, row.want)
			}
		})
	}
}

func timeOut(j *job) {
	j.failed = outcome.Fail(outcome.Timeout, "no answer")
	close(j.started)
}

func TestOneCallersJobsAreBoundedAndDisplaceNoOneElses(t *testing.T) {
	js := newJobs()
	js.ask("quiet", "0")
	for i := range 2 * mostJobs {
		js.ask("busy", strconv.Itoa(i))
	}
	if kept := js.all.Len(); kept != jobsPerCaller+1 {
		t.Fatalf("%d jobs are kept, want %d", kept, jobsPerCaller+1)
	}
	if _, match := js.ask("busy", strconv.Itoa(2*mostJobs-1)); match == newJob {
		t.Fatal("the newest job was displaced")
	}
	if _, match := js.ask("quiet", "0"); match == newJob {
		t.Fatal("another caller's job was displaced")
	}
}

func TestAllCallersJobsAreBoundedTogether(t *testing.T) {
	js := newJobs()
	for i := range 2 * mostJobs {
		js.ask(strconv.Itoa(i%100), strconv.Itoa(i))
	}
	if kept := js.all.Len(); kept != mostJobs {
		t.Fatalf("%d jobs are kept, want %d", kept, mostJobs)
	}
}
