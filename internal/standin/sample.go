package standin

import "time"

// SampleTasks returns one person's open tasks for the demo, oldest first. Some
// are overdue at now, some are due that day or soon, and some have no date.
func SampleTasks(now time.Time) []Task {
	in := func(days int) string { return now.AddDate(0, 0, days).Format(time.DateOnly) }
	return []Task{
		{Title: "Learn to bake sourdough", Priority: "low", Context: "someday", Labels: []string{"hobby"}},
		{Title: "Renew the passport", Priority: "high", Context: "next", Labels: []string{"travel", "admin"}, DueDate: in(30),
			Description: "The form needs two new photos."},
		{Title: "Return the library books", Context: "next", Labels: []string{"errands"}, DueDate: in(-2)},
		{Title: "Hear back from the plumber", Context: "waiting", Labels: []string{"home"},
			Description: "Asked for a quote for the kitchen tap."},
		{Title: "Oil the garden gate", Priority: "low", Context: "next", Labels: []string{"home", "garden"}},
		{Title: "Send the quarterly report", Priority: "high", Context: "next", Labels: []string{"work"}, DueDate: in(3)},
		{Title: "Test the backup restore", Context: "next", Labels: []string{"work"}, DueDate: in(6)},
		{Title: "Book a dentist appointment", Context: "inbox", Labels: []string{"health"}, DueDate: in(1)},
		{Title: "Pay the rent", Priority: "urgent", Context: "next", Labels: []string{"home", "money"}, DueDate: in(0)},
		{Title: "Buy milk and eggs", Context: "inbox", Labels: []string{"errands"}},
	}
}
