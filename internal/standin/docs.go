package standin

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/google/uuid"
)

// passageLength is the number of characters at which a document is cut, with no mark.
const passageLength = 500

// A Document is what the docs bot searches.
type Document struct{ Heading, Content string }

var library = []Document{
	{"About these documents", "This is a stand-in for Bot Army. Its documents are examples, and its tasks last until it stops."},
	{"Restoring a backup", "Stop the writer first. Restore the newest backup into an empty database, compare the row counts, then start the writer again."},
	{"Nightly backups", "A backup of the task database is taken every night at two and kept for thirty days. A failed backup raises an alert."},
	{"Deploying a bot", "Build a release, run its migrations and restart the service. A deploy is finished when the bot answers its health check."},
	{"NATS brokers", "Production bots use the NATS broker on port 4222. The development broker is on port 4223, where nothing answers the bridge."},
	{"Weekly review", "Empty the inbox, give each project a next action, chase what you are waiting for, and prune the someday list."},
	{"Rotating a token", "Make a new token, give it to the vendor, watch its first call arrive, then revoke the old token."},
	{"Showers", "The office showers are on the second floor. Bring a towel."},
}

type docsRequest struct {
	Query string `json:"query"`
	Limit int    `json:"limit"`
}

type passage struct {
	ID      string  `json:"id"`
	Heading *string `json:"heading"`
	Content string  `json:"content"`
	Summary *string `json:"summary"`
	score   int
}

type docsReply struct {
	OK       bool      `json:"ok"`
	Count    int       `json:"count"`
	Results  []passage `json:"results"`
	Fallback string    `json:"fallback,omitzero"`
}

// queryDocs answers as the docs bot does, with no "data" envelope.
func (a *Army) queryDocs(r docsRequest) answer {
	if r.Query == "" || r.Limit < 0 {
		return invalid("query is required, and limit cannot be negative")
	}
	reply := docsReply{OK: true}
	score := byMeaning
	if a.conditions.DocsFallback {
		reply.Fallback = "keyword"
		score = bySubstring
	}
	var found []passage
	for _, doc := range a.documents {
		id := uuid.NewSHA1(uuid.NameSpaceOID, []byte(doc.Heading))
		content := []rune(doc.Content)
		content = content[:min(len(content), passageLength)]
		hit := passage{ID: id.String(), Heading: &doc.Heading, Content: string(content), score: score(r.Query, doc.Heading, doc.Content)}
		if a.conditions.NullHeadings {
			hit.Heading = nil
		}
		if hit.score > 0 {
			found = append(found, hit)
		}
	}
	slices.SortStableFunc(found, func(a, b passage) int { return b.score - a.score })
	reply.Count = min(len(found), cmp.Or(r.Limit, 5))
	reply.Results = found[:reply.Count]
	if !a.conditions.DirectDocs {
		return a.chat.startJob(encode(reply))
	}
	return answer{body: encode(reply)}
}

// byMeaning stands in for the semantic search.
func byMeaning(query, heading, content string) int {
	wanted := keywords(query)
	return 2*matches(wanted, heading) + matches(wanted, content)
}

// bySubstring counts the query's words that occur anywhere, so "how" finds "Showers".
func bySubstring(query, heading, content string) (score int) {
	text := strings.ToLower(heading + " " + content)
	for word := range strings.FieldsSeq(strings.ToLower(query)) {
		if strings.Contains(text, word) {
			score++
		}
	}
	return score
}

var fillers = strings.Fields("about and any are can does for from have how into its should that the then there this what when where which with you")

// keywords reduces a text to the stems of its telling words.
func keywords(text string) map[string]bool {
	stems := map[string]bool{}
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if len(word) < 3 || slices.Contains(fillers, word) {
			continue
		}
		for _, ending := range []string{"s", "ing", "ed", "e"} {
			if stem := strings.TrimSuffix(word, ending); len(stem) >= 3 {
				word = stem
			}
		}
		stems[word] = true
	}
	return stems
}

func matches(wanted map[string]bool, text string) int {
	n := 0
	for stem := range keywords(text) {
		if wanted[stem] {
			n++
		}
	}
	return n
}
