package callers

import (
	"context"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Revoke removes every credential of a caller, even if its entry has a mistake.
// An entry that repeats its name or a credential loses its credentials too, or
// the revocation would mend that entry and put it in force.
func Revoke(ctx context.Context, path, name string) error {
	return update(ctx, path, func(doc *document) error {
		revoked := doc.find(name)
		if revoked == nil {
			return NoCaller(name)
		}
		revoked.removeCredentials()
		return nil
	})
}

// removeCredentials empties the entry and its duplicates. It leaves their other lines as they
// are: a faulty entry that was written afresh would lose the restriction that it misspells.
func (e *entry) removeCredentials() {
	e.key.HeadComment = takeComments(e.key, e.body)
	var kept []*yaml.Node
	if e.body.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(e.body.Content, 2) {
			if !slices.ContainsFunc(pair, holdsCredential) {
				kept = append(kept, pair...)
			}
		}
	}
	*e.body = yaml.Node{Kind: yaml.MappingNode, Content: kept}

	duplicates := e.duplicates
	e.duplicates = nil // they lead back here
	for _, other := range duplicates {
		other.removeCredentials()
	}
}

// holdsCredential also finds one under a misspelt key, which mending the key would bring back.
func holdsCredential(node *yaml.Node) bool {
	key := strings.ToLower(node.Value)
	return key == "credentials" || credentialKinds[key] != "" || slices.ContainsFunc(node.Content, holdsCredential)
}
