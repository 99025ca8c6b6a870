package main

import (
	"errors"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/sseauth/callers"
)

// These flags say what a caller may do, and for how long. The token commands share them with connect.

type toolFlags struct {
	Tools    toolList `xor:"tools" placeholder:"A,B" help:"The tools that it may use, or 'all'. A new caller has all seven, or with a secret path the read-only ones."`
	ReadOnly bool     `xor:"tools" help:"Only list, search, docs and dice."`
}

// tools is zero if none were named.
func (f toolFlags) tools() access.Set {
	if f.ReadOnly {
		return access.ReadOnly
	}
	return access.Set(f.Tools)
}

// A toolList is the value of --tools, which may be given several times.
type toolList access.Set

func (l *toolList) UnmarshalText(typed []byte) error {
	tools, err := callers.ParseTools(string(typed))
	if err == nil && tools == 0 {
		return errors.New("the list after --tools is empty: name at least one tool")
	}
	*l |= toolList(tools)
	return err
}

type rotationFlags struct {
	Overlap span    `default:"24h" help:"How long a replaced secret still works; 0 ends it now."`
	Expires *expiry `placeholder:"90d" help:"The new secret's end: a length of time, a date or 'never'. Default: as long as a replaced one had."`
}

func (f rotationFlags) rotate(caller *callers.Caller) (secret string, err error) {
	return caller.Rotate(time.Now(), time.Duration(f.Overlap), (*time.Time)(f.Expires))
}

func (f rotationFlags) noteOverlap() {
	note("An old secret that still works ends by %s.", time.Now().Add(time.Duration(f.Overlap)).Format("2006-01-02 15:04 MST"))
}

// A span is a flag's length of time, which may be in days.
type span time.Duration

func (s *span) UnmarshalText(typed []byte) error {
	length, err := callers.ParseSpan(string(typed))
	*s = span(length)
	return err
}

// An expiry is a flag's time to come, or zero for never.
type expiry time.Time

func (e *expiry) UnmarshalText(typed []byte) error {
	end, err := callers.ParseExpiry(string(typed), time.Now())
	*e = expiry(end)
	return err
}
