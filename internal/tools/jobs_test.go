package tools

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"
)

func TestAJobExpiresAfterFifteenMinutesHoweverOftenItIsAskedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		js := newJobs()
		first, _ := js.join("voice", "what is next")
		time.Sleep(15*time.Minute - time.Second)
		if j, _ := js.join("voice", "What is next?"); j != first {
			t.Fatal("the job was forgotten early")
		}
		time.Sleep(time.Second)
		second, isNew := js.join("voice", "what is next")
		if !isNew {
			t.Fatal("the job outlived its time")
		}
		js.forget(first)
		if j, _ := js.join("voice", "what is next"); j != second {
			t.Fatal("forgetting a job took its successor along")
		}
	})
}

func TestOneCallersJobsAreBoundedAndDisplaceNoOneElses(t *testing.T) {
	t.Parallel()
	js := newJobs()
	js.join("quiet", "0")
	for i := range 2 * jobsPerCaller {
		js.join("busy", strconv.Itoa(i))
	}
	if kept := js.all.Len(); kept != jobsPerCaller+1 {
		t.Fatalf("%d jobs are kept, want %d", kept, jobsPerCaller+1)
	}
	if _, isNew := js.join("busy", strconv.Itoa(2*jobsPerCaller-1)); isNew {
		t.Fatal("the newest job was displaced")
	}
	if _, isNew := js.join("quiet", "0"); isNew {
		t.Fatal("another caller's job was displaced")
	}
}

func TestAllCallersJobsAreBoundedTogether(t *testing.T) {
	t.Parallel()
	js := newJobs()
	for i := range mostJobs + 100 {
		js.join(strconv.Itoa(i%100), strconv.Itoa(i))
	}
	if kept := js.all.Len(); kept != mostJobs {
		t.Fatalf("%d jobs are kept, want %d", kept, mostJobs)
	}
}
