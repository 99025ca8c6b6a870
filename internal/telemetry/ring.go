package telemetry

const ringSize = 50

// A ring keeps the latest entries.
type ring[T any] struct {
	entries [ringSize]T
	added   uint64
}

func (r *ring[T]) len() int { return int(min(r.added, ringSize)) }

// at counts back from the newest entry, which is 0.
func (r *ring[T]) at(age int) *T { return &r.entries[(r.added-1-uint64(age))%ringSize] }

func (r *ring[T]) add(entry T) {
	r.added++
	*r.at(0) = entry
}

func (r *ring[T]) find(match func(*T) bool) *T {
	for age := range r.len() {
		if e := r.at(age); match(e) {
			return e
		}
	}
	return nil
}

// touch makes the matching entry, or else an empty one, the newest and returns
// it. So one client's thousand identical attempts take one place.
func (r *ring[T]) touch(match func(*T) bool) *T {
	for age := range r.len() {
		if match(r.at(age)) {
			for ; age > 0; age-- {
				*r.at(age), *r.at(age - 1) = *r.at(age - 1), *r.at(age)
			}
			return r.at(0)
		}
	}
	var empty T
	r.add(empty)
	return r.at(0)
}

func (r *ring[T]) newestFirst() []T {
	entries := make([]T, r.len())
	for age := range entries {
		entries[age] = *r.at(age)
	}
	return entries
}
