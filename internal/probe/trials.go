package probe

import (
	"context"
	"slices"
	"strings"
)

// A trial is a call that changes nothing.
type trial struct {
	tool      string
	arguments Arguments
}

var (
	readTrials = []trial{
		{"gtd_task_list", Arguments{"limit": {"1"}}},
		{"gtd_task_search", Arguments{"query": {"*"}, "limit": {"1"}}},
		{"internal_docs_query", Arguments{"query": {"health check"}, "limit": {"1"}}},
		{"random_roll", Arguments{"notation": {"1d6"}}},
	}
	chatTrial = trial{"bridge_chat", Arguments{"query": {"This is a connection test. Change nothing, and answer in a few words."}}}
)

func (k *checker) tryTools(ctx context.Context, s *session, offered []string, withChat bool, health string) {
	trials := readTrials
	if withChat {
		trials = append(slices.Clip(trials), chatTrial)
	}
	answered, failed := false, false
	for _, t := range trials {
		switch {
		case !slices.Contains(offered, t.tool):
			k.skip(t.tool, "this caller does not have it")
		case health == degraded:
			k.skip(t.tool, "NATS is down")
		case k.step(ctx, t.tool, func(ctx context.Context) (string, error) { return t.run(ctx, s, answered) }) == nil:
			answered = true
		default:
			failed = true
		}
	}
	k.report.BotArmyAnswers = answered && !failed
}

// run keeps the answer out of the report, which gets pasted where tasks should not be.
func (t trial) run(ctx context.Context, s *session, othersAnswered bool) (string, error) {
	result, err := s.callTool(ctx, t.tool, t.arguments)
	if err != nil || !result.IsError {
		return "Bot Army answers", err
	}
	reason, said, _ := strings.Cut(result.Text, ": ")
	switch {
	case reason == "still_working":
		return "Bot Army took the question, and needs longer than the bridge's TIMEOUT to answer", nil
	case reason == "unavailable" && othersAnswered:
		return "", &Problem{"bot_missing", said,
			"Other tools answer, so the broker is the right one. Start the bot behind this tool, and allow the bridge's NATS user its subject."}
	case reason == "unavailable":
		return "", &Problem{"no_responder", said,
			"Point NATS_URL at the production broker, port 4222: on the development port, 4223, nothing listens on bridge.*. " +
				"Otherwise start Bot Army's bridge responder, and check the NATS user's permissions."}
	case reason == "timeout":
		return "", &Problem{"bot_silent", said,
			"Bot Army is busy or stuck, the bridge's NATS user may not subscribe to its inbox, or only a watcher listens, as on the development port 4223."}
	}
	return "", &Problem{"tool_failed", result.Text, "Find this call in the bridge's log, and its correlation id in Bot Army's."}
}
