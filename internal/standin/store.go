package standin

import (
	"cmp"
	"slices"
	"time"
)

// A taskStore is the task bot's database, and the copy in memory from which it answers.
type taskStore struct {
	all  []*storedTask // in order of arrival
	byID map[string]*storedTask

	memory []*storedTask // the loaded ones, by rank
	listed []*storedTask // those of them that a list shows, by creation
	// emptied is set while the old task bot has lost its memory to a write.
	emptied bool
}

func newTaskStore(seed []Task) *taskStore {
	s := &taskStore{byID: map[string]*storedTask{}}
	s.seed(seed)
	return s
}

// seed dates its tasks a second apart, up to a second ago, so that they have an order.
func (s *taskStore) seed(tasks []Task) {
	now := time.Now()
	for i, task := range tasks {
		s.store(newStoredTask(task, now.Add(time.Duration(i-len(tasks))*time.Second)))
	}
	s.index()
}

func (s *taskStore) store(task *storedTask) {
	task.sequence = len(s.all)
	task.loaded = true
	s.all = append(s.all, task)
	s.byID[task.ID] = task
}

func (s *taskStore) index() {
	s.memory = slices.DeleteFunc(slices.Clone(s.all), func(t *storedTask) bool { return !t.loaded })
	s.listed = slices.DeleteFunc(slices.Clone(s.all), func(t *storedTask) bool { return !t.inLists() })
	slices.SortFunc(s.memory, byRank)
	slices.SortFunc(s.listed, byCreation)
}

func byRank(a, b *storedTask) int { return cmp.Compare(a.rank, b.rank) }

// Times are whole seconds, and the real order within one second is arbitrary.
// Here it is backwards, so that a test which relies on it fails.
func byCreation(a, b *storedTask) int {
	return cmp.Or(cmp.Compare(a.CreatedAt, b.CreatedAt), b.sequence-a.sequence)
}

func insert(tasks []*storedTask, task *storedTask, order func(a, b *storedTask) int) []*storedTask {
	i, _ := slices.BinarySearchFunc(tasks, task, order)
	return slices.Insert(tasks, i, task)
}

func (s *taskStore) add(task Task) *storedTask {
	stored := newStoredTask(task, time.Now())
	s.store(stored)
	s.memory = insert(s.memory, stored, byRank)
	s.listed = insert(s.listed, stored, byCreation)
	return stored
}

func (s *taskStore) setStatus(task *storedTask, status string) {
	task.Status = status
	task.UpdatedAt = time.Now().UTC().Format(zoneless)
	if status == "completed" {
		task.CompletedAt = task.UpdatedAt
	}
	task.changed()
	if i, wasListed := slices.BinarySearchFunc(s.listed, task, byCreation); wasListed && !task.inLists() {
		s.listed = slices.Delete(s.listed, i, i+1)
	} else if !wasListed && task.inLists() {
		s.listed = slices.Insert(s.listed, i, task)
	}
}

// load fills the memory as the task bot does at its start.
func (s *taskStore) load() {
	for _, task := range s.all {
		task.loaded = task.Status == "active" || task.Status == "inbox"
	}
	s.emptied = false
	s.index()
}

func (s *taskStore) loadIfEmptied() {
	if s.emptied {
		s.load()
	}
}

// Tasks returns every task in the database, whatever its status, in order of arrival.
func (a *Army) Tasks() []Task {
	a.mu.Lock()
	defer a.mu.Unlock()
	tasks := make([]Task, len(a.tasks.all))
	for i, stored := range a.tasks.all {
		tasks[i] = stored.Task
	}
	return tasks
}

// Add stores tasks as another of Bot Army's clients would, oldest first.
func (a *Army) Add(tasks ...Task) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.tasks.seed(tasks)
}

// SetStatus changes a task, which must exist, as another of Bot Army's clients would.
func (a *Army) SetStatus(id, status string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.tasks.setStatus(a.tasks.byID[id], status)
}

// SetDescription changes a task, which must exist, as a bot that works on it would.
func (a *Army) SetDescription(id, description string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	task := a.tasks.byID[id]
	task.Description = description
	task.changed()
}

// Age makes every task older. The next list starts a sweep of those over seven days old.
func (a *Army) Age(d time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, task := range a.tasks.all {
		task.age(d)
	}
	a.tasks.index()
}

// RestartTaskBot reloads the task bot's memory, with the active and inbox tasks alone.
func (a *Army) RestartTaskBot() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.sweeps = nil
	a.tasks.load()
}

// Forget leaves only the first few tasks in the task bot's memory, as a database
// outage can. No reply shows it, and it lasts until RestartTaskBot.
func (a *Army) Forget(keep int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, task := range a.tasks.all[min(keep, len(a.tasks.all)):] {
		task.loaded = false
	}
	a.tasks.index()
}
