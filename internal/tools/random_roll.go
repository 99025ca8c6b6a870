package tools

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"aipibridge/internal/access"
	"aipibridge/internal/botarmy"
	"aipibridge/internal/outcome"
)

// Bot Army sets no upper bound, so the bridge does.
const (
	mostDice        = 100
	mostSides       = 1000
	mostModifier    = 1_000_000
	longestNotation = 64
)

var rollNotation = &param{name: "notation", about: "The dice, such as d20, 2d6+1 or 2d6+1d4-2; at most 100 dice of 1000 sides", required: true}

var randomRollTool = Tool{
	Set: access.RandomRoll, Name: "random_roll", Title: "Roll dice",
	Description: "Roll dice and return each roll and the total.",
	Hints:       Hints{ReadOnly: true},
	params:      []*param{rollNotation},
	run:         rollDice,
}

type roll struct {
	Notation string `json:"notation"`
	botarmy.Roll
}

func rollDice(ctx context.Context, c *call) (answer, *outcome.Failure) {
	notation := parseDice(c.text(rollNotation))
	if notation == "" {
		return answer{}, invalid("notation must be dice such as d20 or 2d6+1d4-2: at most %d dice of %d sides, in %d characters",
			mostDice, mostSides, longestNotation)
	}
	rolled, failed := c.army.Roll(ctx, notation)
	if failed != nil {
		return answer{}, failed
	}
	// The single rolls are shown whole or not at all.
	shown := &roll{notation, *rolled}
	return answer{items: 2, render: func(items, _ int) Result {
		if items < 2 {
			shown.Rolls = nil
		}
		return Result{Text: shown.text(), Data: shown}
	}}, nil
}

func (r *roll) text() string {
	text := "Rolled " + r.Notation + ": " + strconv.FormatFloat(*r.Total, 'g', 15, 64) + "."
	oneBareDie := len(r.Rolls) == 1 && float64(r.Rolls[0]) == *r.Total
	if len(r.Rolls) == 0 || oneBareDie {
		return text
	}
	faces := make([]string, len(r.Rolls))
	for i, face := range r.Rolls {
		faces[i] = strconv.Itoa(face)
	}
	return text + " The dice showed " + strings.Join(faces, ", ") + "."
}

// parseDice returns the notation as Bot Army reads it, or "" if it is not dice
// within the limits. A space inside a number is refused: "2d6 1" is not 2d61.
func parseDice(typed string) string {
	typed = strings.ReplaceAll(strings.ToLower(typed), "−", "-")
	dice := 0
	for term := range strings.SplitSeq(strings.ReplaceAll(typed, "-", "+"), "+") {
		count, sides, isDice := strings.Cut(strings.TrimSpace(term), "d")
		n := numberUpTo(cmp.Or(count, "1"), mostDice)
		validSides := sides == "%" || numberUpTo(sides, mostSides) > 0
		if isDice && n > 0 && validSides {
			dice += n
		} else if numberUpTo(term, mostModifier) < 0 {
			return ""
		}
	}
	notation := strings.ReplaceAll(strings.Join(strings.Fields(typed), ""), "%", "100")
	if dice == 0 || dice > mostDice || len(notation) > longestNotation {
		return ""
	}
	return notation
}

// numberUpTo returns -1 for anything else.
func numberUpTo(text string, most int) int {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n > most {
		return -1
	}
	return n
}
