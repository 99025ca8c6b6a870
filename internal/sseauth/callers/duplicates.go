package callers

import (
	"cmp"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// claimCredentials finds every credential under node, whatever is wrong around it.
// Otherwise a typo in one of two entries that share a credential would put the other in force.
func (d *document) claimCredentials(e *entry, node *yaml.Node) {
	if credential, _ := readCredential(node); credential.ID != (ID{}) {
		d.claim(e, node, "credential", credential.ID)
	}
	for _, child := range node.Content {
		d.claimCredentials(e, child)
	}
}

// claim makes a mistake of both entries that share a name or a credential, since
// nothing says which of them was meant.
func (d *document) claim(e *entry, node *yaml.Node, what string, id any) {
	owner := d.owners[id]
	if owner == nil {
		d.owners[id] = e
		return
	}
	e.addDuplicate(owner, node, what)
	owner.addDuplicate(e, owner.key, what)
}

func (e *entry) addDuplicate(other *entry, node *yaml.Node, what string) {
	e.duplicates = append(e.duplicates, other)
	e.mistake = cmp.Or(e.mistake, at(node, fmt.Errorf("the entry on line %d has the same %s", other.key.Line, what)))
}
