package front

import (
	"bufio"
	"io"
	"strconv"
)

const (
	// behindArg is the core's first argument when a front has started it. The link's descriptor follows, and then blank space for
	// the title that ps shows.
	behindArg = "__behind"
	titleRoom = 512
)

// A frame is its kind, its length in digits, a newline and its body.
const (
	argsFrame   = 'a'
	stdoutFrame = '1'
	stderrFrame = '2'
	heirFrame   = 'h'
	exitFrame   = 'x'
	signalFrame = 's'
	// questionFrame replaces any question that is open, so an empty one withdraws it. An empty answerFrame says that nobody is there.
	questionFrame = '?'
	answerFrame   = '!'
)

func appendFrame(to []byte, kind byte, body string) []byte {
	to = strconv.AppendInt(append(to, kind), int64(len(body)), 10)
	return append(append(to, '\n'), body...)
}

func readFrame(from *bufio.Reader) (kind byte, body string, err error) {
	head, err := from.ReadString('\n')
	if err != nil {
		return 0, "", err
	}
	size, err := strconv.Atoi(head[1 : len(head)-1])
	if err != nil {
		return 0, "", err
	}
	bytes := make([]byte, size)
	_, err = io.ReadFull(from, bytes)
	return head[0], string(bytes), err
}
