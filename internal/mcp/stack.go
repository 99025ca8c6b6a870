package mcp

// growStack gives a new goroutine, in one step, the stack that a call needs. Go would
// otherwise double it several times deep inside the JSON decoder, and move every frame
// each time, which is about a tenth of a small call's CPU over SSE.
//
//go:noinline
func growStack() {
	var frame [10 << 10]byte
	keep(frame[:])
}

// keep stops the compiler from dropping the frame.
//
//go:noinline
func keep([]byte) {}
