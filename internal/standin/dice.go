package standin

import (
	"cmp"
	"math/rand/v2"
	"regexp"
	"strconv"
)

const diceTerm = `(\d{0,4})d([1-9]\d{0,3})|(\d{1,9})`

var (
	diceNotation = regexp.MustCompile(`^(?:` + diceTerm + `)(?:[+-](?:` + diceTerm + `))*$`)
	signedTerm   = regexp.MustCompile(`([+-]?)(?:` + diceTerm + `)`)
)

type rollRequest struct {
	Notation string `json:"notation"`
}

type rollResult struct {
	Notation string `json:"notation"`
	Rolls    []int  `json:"rolls"`
	Modifier int    `json:"modifier"`
	Total    int    `json:"total"`
}

func roll(r rollRequest) answer {
	if len(r.Notation) < 2 || len(r.Notation) > 64 || !diceNotation.MatchString(r.Notation) {
		return invalid("notation is invalid")
	}
	result := rollResult{Notation: r.Notation}
	for _, term := range signedTerm.FindAllStringSubmatch(r.Notation, -1) {
		sign := digits(term[1] + "1")
		count := cmp.Or(term[2], "1")
		sides := term[3]
		constant := term[4]
		if constant != "" {
			result.Modifier += sign * digits(constant)
			continue
		}
		for range digits(count) {
			face := 1 + rand.N(digits(sides))
			result.Rolls = append(result.Rolls, face)
			result.Total += sign * face
		}
	}
	result.Total += result.Modifier
	return succeeded(encode(result))
}

// digits reads a number that diceNotation has already accepted.
func digits(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}
