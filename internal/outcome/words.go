package outcome

import (
	"fmt"
	"iter"
)

// An entry is a row of either table.
type entry interface {
	~uint8
	fmt.Stringer
}

func upTo[E entry](count E) iter.Seq[E] {
	return func(yield func(E) bool) {
		for e := E(0); e < count && yield(e); e++ {
		}
	}
}

func named[E entry](all iter.Seq[E], word string) (E, bool) {
	for e := range all {
		if e.String() == word {
			return e, true
		}
	}
	return 0, false
}

func unmarshal[E entry](into *E, all iter.Seq[E], word []byte) error {
	e, found := named(all, string(word))
	if !found {
		return fmt.Errorf("%.40q is not one of the bridge's words", word)
	}
	*into = e
	return nil
}
