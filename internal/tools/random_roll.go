package tools

import (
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
	notation := parseDice(c.args.of(rollNotation).text)
	if notation == "" {
		return answer{}, invalid("notation must be dice such as d20 or 2d6+1d4-2: at most %d dice of %d sides, in %d characters",
			mostDice, mostSides, longestNotation)
	}
	rolled, failed := c.army.Roll(ctx, notation)
	if failed != nil {
		return answer{}, failed
	}
	// The single rolls are shown whole or not at all.
	return answer{items: 2, render: func(items, _ int) Result {
		shown := roll{notation, *rolled}
		if items < 2 {
			shown.Rolls = nil
		}
		return Result{Text: shown.text(), Data: &shown}
	}}, nil
}

func (r *roll) text() string {
	text := append(make([]byte, 0, 64), "Rolled "+r.Notation+": "...)
	text = strconv.AppendFloat(text, *r.Total, 'g', 15, 64)
	separator := ". The dice showed "
	for _, die := range r.Rolls {
		if len(r.Rolls) == 1 && float64(die) == *r.Total {
			break
		}
		text = strconv.AppendInt(append(text, separator...), int64(die), 10)
		separator = ", "
	}
	return string(append(text, '.'))
}

// parseDice returns the notation as Bot Army reads it, or "" if it is not dice
// within the limits. A space inside a number is refused: "2d6 1" is not 2d61.
func parseDice(typed string) string {
	rest := strings.ReplaceAll(strings.ToLower(typed), "−", "-")
	var notation []byte
	dice := 0
	for len(notation) <= longestNotation {
		end := strings.IndexAny(rest, "+-")
		if end < 0 {
			end = len(rest)
		}
		count, sides, isDice := strings.Cut(rest[:end], "d")
		count, sides = strings.TrimSpace(count), strings.TrimSpace(sides)
		if sides == "%" {
			sides = "100"
		}
		notation = append(notation, count...)
		switch {
		case !isDice && inRange(count, 0, mostModifier):
		case isDice && (count == "" || inRange(count, 1, mostDice)) && inRange(sides, 1, mostSides):
			n, _ := strconv.Atoi(count)
			dice += max(n, 1)
			notation = append(append(notation, 'd'), sides...)
		default:
			return ""
		}
		if end == len(rest) {
			break
		}
		notation, rest = append(notation, rest[end]), rest[end+1:]
	}
	if dice == 0 || dice > mostDice || len(notation) > longestNotation {
		return ""
	}
	return string(notation)
}

func inRange(digits string, least, most int) bool {
	n, err := strconv.Atoi(digits)
	return err == nil && n >= least && n <= most
}
