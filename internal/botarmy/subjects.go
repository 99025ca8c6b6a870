package botarmy

// Every subject that the bridge can reach. No setting, argument or header adds one.
const (
	SubjectChat         = "bridge.chat"
	SubjectJobStatus    = "bridge.job.status"
	SubjectTaskList     = "bridge.task.list"
	SubjectTaskCreate   = "bridge.task.create"
	SubjectTaskComplete = "bridge.task.complete"
	SubjectTaskSearch   = "bridge.task.search"
	SubjectDocsQuery    = "bridge.internal_docs.query"
	SubjectRandomRoll   = "bridge.random.roll"
)

// Subjects lists them, for a broker's permissions.
func Subjects() []string {
	return []string{
		SubjectChat, SubjectJobStatus, SubjectTaskList, SubjectTaskCreate,
		SubjectTaskComplete, SubjectTaskSearch, SubjectDocsQuery, SubjectRandomRoll,
	}
}
