package mcp

import "slices"

// The revisions that differ in what the bridge does. Being dates, they compare as text.
const (
	revisionAssumed    = "2025-03-26" // of a client that names none; the first with annotations and the last with batches
	revisionStructured = "2025-06-18" // adds titles and structuredContent
	revisionHandshake  = "2025-11-25" // the last with initialize
	revisionStateless  = "2026-07-28"
)

// Revisions are all that the bridge speaks, newest first.
var Revisions = []string{revisionStateless, revisionHandshake, revisionStructured, revisionAssumed, "2024-11-05"}

func hasHandshake(revision string) bool { return slices.Contains(Revisions[1:], revision) }

// negotiate answers the revision that a client's initialize asks for.
func negotiate(asked string) string {
	if hasHandshake(asked) {
		return asked
	}
	return revisionHandshake
}
