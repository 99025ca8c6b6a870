package check

import (
	"context"
	"slices"
	"strings"

	"aipibridge/internal/outcome"
)

// A testCall changes nothing.
type testCall struct {
	tool      string
	arguments Arguments
	bot       string // the part of Bot Army that answers it
}

var (
	readCalls = []testCall{
		{"gtd_task_list", Arguments{"limit": {"1"}}, "the task bot"},
		{"gtd_task_search", Arguments{"query": {"connection test"}, "limit": {"1"}}, "the task bot"},
		{"internal_docs_query", Arguments{"query": {"health check"}, "limit": {"1"}}, "the documents bot"},
		{"random_roll", Arguments{"notation": {"1d6"}}, "the bot that rolls dice"},
	}
	chatCall = testCall{"bridge_chat", Arguments{"query": {"This is a connection test. Change nothing, and answer in a few words."}}, "the chat bot"}
)

func (k *checker) tryTools(ctx context.Context, s *session, offered []string, withChat bool) {
	calls := readCalls
	if withChat {
		calls = append(slices.Clip(calls), chatCall)
	}
	answered := false
	for _, c := range calls {
		switch {
		case !slices.Contains(offered, c.tool):
			k.skip(c.tool, "this caller does not have it")
		case k.natsDown:
			k.skip(c.tool, "NATS is down")
		case k.step(ctx, c.tool, func(ctx context.Context) (string, error) { return c.run(ctx, s, answered) }) == nil:
			answered = true
		default:
			k.report.toolFailed = true
		}
	}
	k.report.BotArmyAnswers = answered && !k.report.toolFailed
}

// run keeps the answer out of the report, which gets pasted where tasks should not be.
func (c testCall) run(ctx context.Context, s *session, othersAnswered bool) (string, error) {
	result, err := s.callTool(ctx, c.tool, c.arguments)
	if err != nil || !result.IsError {
		return "Bot Army answers", err
	}
	word, said, _ := strings.Cut(result.Text, ": ")
	ended := outcome.Outcome(word)
	nobodyListens := strings.Contains(said, outcome.NoResponder)
	switch {
	case ended == outcome.StillWorking:
		return "Bot Army took the question, and needs longer than the bridge's TIMEOUT to answer", nil
	case strings.Contains(said, outcome.BotDown) || nobodyListens && othersAnswered:
		return "", &Problem{"bot_missing", said, "Start " + c.bot + ". The broker is the right one, since other parts of Bot Army answer."}
	case nobodyListens:
		return "", &Problem{"no_responder", said,
			"Start Bot Army's bridge responder. If it runs, point NATS_URL at the production broker, port 4222: " +
				"on the development port, 4223, nothing listens on bridge.*."}
	case ended == outcome.Timeout:
		return "", &Problem{"bot_silent", said, ended.Remedy() +
			" Silence also comes from a NATS user that may not subscribe to its inbox, and from the development port, 4223."}
	}
	return "", &Problem{"tool_failed", result.Text, ended.Remedy()}
}
