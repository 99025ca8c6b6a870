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
		first, _ := js.find("voice", "what is next")
		time.Sleep(15*time.Minute - time.Second)
		if j, isNew := js.find("voice", "what is next"); isNew || j != first {
			t.Fatal("the job was forgotten early")
		}
		time.Sleep(time.Second)
		second, isNew := js.find("voice", "what is next")
		if !isNew {
			t.Fatal("the job outlived its time")
		}
		js.forget(first)
		if j, _ := js.find("voice", "what is next"); j != second {
			t.Fatal("forgetting a job took its successor along")
		}
	})
}

func TestOneCallersJobsAreBoundedAndDisplaceNoOneElses(t *testing.T) {
	js := newJobs()
	js.find("quiet", "0")
	for i := range 10 * jobsPerCaller {
		js.find("busy", strconv.Itoa(i))
	}
	if kept := js.byCaller["busy"].Len(); kept != jobsPerCaller {
		t.Fatalf("%d jobs are kept, want %d", kept, jobsPerCaller)
	}
	if _, isNew := js.find("busy", strconv.Itoa(10*jobsPerCaller-1)); isNew {
		t.Fatal("the newest job was displaced")
	}
	if _, isNew := js.find("quiet", "0"); isNew {
		t.Fatal("another caller's job was displaced")
	}
}
