package mcp

import (
	"bytes"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/tools"
)

var spareBuffers = sync.Pool{New: func() any { return new([]byte) }}

// encodeToolResult writes the response piece by piece. Through json.Marshal, a list
// of tasks that has encoded itself would be read and checked all over again.
func (s *Server) encodeToolResult(r *request, result tools.Result) []byte {
	buffer := spareBuffers.Get().(*[]byte)
	defer spareBuffers.Put(buffer)

	text := (*buffer)[:0]
	text = append(text, `{"jsonrpc":"2.0","id":`...)
	text = append(text, r.id...)
	text = append(text, `,"result":{"content":[{"type":"text","text":`...)
	text, _ = jsontext.AppendQuote(text, result.Text) // invalid UTF-8 is replaced
	text = append(text, `}]`...)
	if result.IsError {
		text = append(text, `,"isError":true`...)
	}
	if result.Data != nil {
		text = append(text, `,"structuredContent":`...)
		text = result.AppendData(text)
	}
	if r.revision == revisionStateless {
		members := marshal(s.statelessResult())
		text = append(text, ',')
		text = append(text, members[1:len(members)-1]...)
	}
	text = append(text, `}}`...)
	*buffer = text
	return oneLine(bytes.Clone(text))
}
