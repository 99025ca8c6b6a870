package botarmy

import (
	"context"

	"aipibridge/internal/outcome"
)

// A Roll is what the dice showed.
type Roll struct {
	Rolls []int    `json:"rolls,omitempty"`
	Total *float64 `json:"total"`
}

// Roll rolls dice in Bot Army's notation.
func (r *Requester) Roll(ctx context.Context, notation string) (roll *Roll, failed *outcome.Failure) {
	body, failed := r.fetch(ctx, SubjectRandomRoll, struct {
		Notation string `json:"notation"`
	}{notation})
	if failed != nil {
		return nil, failed
	}
	failed = read(r.Client, SubjectRandomRoll, body, succeeded|finished, func(r *reply[Roll]) *outcome.Failure {
		roll = r.data()
		if roll == nil || roll.Total == nil {
			return noEvidence("a total")
		}
		return nil
	})
	return roll, failed
}
