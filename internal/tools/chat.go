package tools

import (
	"context"

	"aipibridge/internal/access"
	"aipibridge/internal/botarmy"
	"aipibridge/internal/outcome"
)

var chatQuestion = &param{name: "query", about: "The question or request, in plain words", required: true}

var chatTool = Tool{
	Set: access.Chat, Name: "bridge_chat", Title: "Ask Bot Army",
	Description: "Put a question to Bot Army that no other tool answers. It can be slow: " +
		"if the result is still_working, ask exactly the same question again to get the answer.",
	// What chat can do is not known.
	Hints:  Hints{Destructive: true, OpenWorld: true},
	params: []*param{chatQuestion},
	run:    askBotArmy,
}

func askBotArmy(ctx context.Context, c *call) (answer, *outcome.Failure) {
	question := c.text(chatQuestion)
	send := func(army *botarmy.Requester) (botarmy.Job, *outcome.Failure) {
		job, failed := army.AskChat(question)
		return job, notSafeToRepeat(failed)
	}
	var text string
	failed := c.followJob(ctx, question, send, func(result []byte) (failed *outcome.Failure) {
		text, failed = c.box.army.ReadAnswer(result)
		return notSafeToRepeat(failed)
	})
	if failed != nil {
		return answer{}, failed
	}
	return answer{render: func(_, width int) Result {
		result := Result{Text: cut(text, width)}
		if c.warnings != nil || c.ignored != nil { // otherwise the text says it all
			result.Data = struct {
				Answer string `json:"answer"`
			}{result.Text}
		}
		return result
	}}, nil
}

// notSafeToRepeat rewords a failure after which Bot Army may have acted on the question.
func notSafeToRepeat(failed *outcome.Failure) *outcome.Failure {
	if failed == nil || failed.Certain {
		return failed
	}
	reworded := *failed
	reworded.Advice = "Bot Army may have acted on the question. Ask again only if repeating it does no harm."
	if failed.Outcome == outcome.Timeout || failed.Outcome == outcome.Unavailable {
		reworded.Outcome = outcome.Timeout
		reworded.Advice = "Bot Army may have acted on the question, so it is not sent again for now. Ask in other words only if repeating it does no harm."
	}
	return &reworded
}
