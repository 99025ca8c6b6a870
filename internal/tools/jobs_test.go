package tools

import (
	"context"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"aipibridge/internal/outcome"
)

func TestAJobExpiresAfterFifteenMinutesHoweverOftenItIsAskedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		js := newJobs()
		first, _ := js.join(t.Context(), "voice", "what is next")
		time.Sleep(15*time.Minute - time.Second)
		if j, _ := js.join(t.Context(), "voice", "What is next?"); j != first {
			t.Fatal("the job was forgotten early")
		}
		time.Sleep(time.Second)
		second, isNew := js.join(t.Context(), "voice", "what is next")
		if !isNew {
			t.Fatal("the job outlived its time")
		}
		js.forget(first)
		if j, _ := js.join(t.Context(), "voice", "what is next"); j != second {
			t.Fatal("forgetting a job took its successor along")
		}
	})
}

func TestOneCallersJobsAreBoundedAndDisplaceNoOneElses(t *testing.T) {
	t.Parallel()
	js := newJobs()
	js.join(t.Context(), "quiet", "0")
	for i := range 2 * jobsPerCaller {
		js.join(t.Context(), "busy", strconv.Itoa(i))
	}
	if kept := js.all.Len(); kept != jobsPerCaller+1 {
		t.Fatalf("%d jobs are kept, want %d", kept, jobsPerCaller+1)
	}
	if _, isNew := js.join(t.Context(), "busy", strconv.Itoa(2*jobsPerCaller-1)); isNew {
		t.Fatal("the newest job was displaced")
	}
	if _, isNew := js.join(t.Context(), "quiet", "0"); isNew {
		t.Fatal("another caller's job was displaced")
	}
}

func TestAllCallersJobsAreBoundedTogether(t *testing.T) {
	t.Parallel()
	js := newJobs()
	for i := range mostJobs + 100 {
		js.join(t.Context(), strconv.Itoa(i%100), strconv.Itoa(i))
	}
	if kept := js.all.Len(); kept != mostJobs {
		t.Fatalf("%d jobs are kept, want %d", kept, mostJobs)
	}
}

func TestACallWithNoTimeLeftDoesNotDenyThatItsQuestionWasSentEarlier(t *testing.T) {
	t.Parallel()
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	c := call{Call: Call{Tool: &chatTool}, box: New(nil, nil, nil)}
	if failed := c.followJob(ended, "what is next", nil, nil); !failed.Certain {
		t.Errorf("a question that was never sent gives %v", failed)
	}
	c.box.jobs.join(t.Context(), "", chatTool.Name+" what is next")
	if failed := c.followJob(ended, "what is next", nil, nil); failed.Outcome != outcome.StillWorking {
		t.Errorf("a question that was sent gives %v", failed)
	}
}
