package app

import (
	"aipibridge/internal/receipts"
	"aipibridge/internal/telemetry"
)

// journalHooks reports the journal as one of the bridge's parts.
func journalHooks(recorder *telemetry.Recorder) receipts.Hooks {
	return receipts.Hooks{
		Log:    recorder.Log(),
		State:  func(err error) { recorder.PartState(telemetry.Journal, err) },
		Mended: func(detail string) { recorder.Mended(telemetry.Journal, detail) },
	}
}
