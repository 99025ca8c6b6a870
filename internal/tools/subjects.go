package tools

// Every subject that the bridge can reach. No setting, argument or header adds one.
const (
	subjectChat         = "bridge.chat"
	subjectJobStatus    = "bridge.job.status"
	subjectTaskList     = "bridge.task.list"
	subjectTaskCreate   = "bridge.task.create"
	subjectTaskComplete = "bridge.task.complete"
	subjectTaskSearch   = "bridge.task.search"
	subjectDocsQuery    = "bridge.internal_docs.query"
	subjectRandomRoll   = "bridge.random.roll"
)

// Subjects lists them, for a broker's permissions.
func Subjects() []string {
	return []string{
		subjectChat, subjectJobStatus, subjectTaskList, subjectTaskCreate,
		subjectTaskComplete, subjectTaskSearch, subjectDocsQuery, subjectRandomRoll,
	}
}
