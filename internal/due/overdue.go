package due

import "time"

// Overdue reports whether d is a day before today.
func (d Date) Overdue(now time.Time) bool { return !d.IsZero() && d.compareDays(dayOf(now)) < 0 }
