package guest

import (
	"strings"

	"github.com/spore/spore/pkg/protocol/message"
)

// Failure says how an agent's tool call failed, or returns "" if it did not. The Chat and Responses APIs have no field for that.
// So it is read from the words that the agent itself puts in the result.
func Failure(agent string, call message.Call, result string) string {
	switch {
	case call.Name == "exec_command" || call.Name == "write_stdin":
		return codexStatus(result)
	case agent == "pi" && call.Name == "bash":
		return piStatus(result)
	case agent == "pi" && (call.Name == "edit" || call.Name == "write") && !strings.HasPrefix(result, "Successfully "):
		return result
	}
	return ""
}

// codexStatus reads the lines before the command's output.
func codexStatus(result string) string {
	header, _, found := strings.Cut(result, "\nOutput:")
	for line := range strings.SplitSeq(header, "\n") {
		if status, exited := strings.CutPrefix(line, "Process exited with code "); found && exited && status != "0" {
			return "exit " + status
		}
	}
	return ""
}

// piStatus reads the paragraph that pi adds after a command's output. That paragraph has no line end, unlike a line of the output.
func piStatus(result string) string {
	output, last := "", result
	if at := strings.LastIndexByte(result, '\n'); at >= 0 {
		output, last = result[:at], result[at+1:]
	}
	if status, exited := strings.CutPrefix(last, "Command exited with code "); exited && strings.HasSuffix(output, "\n") {
		return "exit " + status
	}
	if last == "Command aborted" || strings.HasPrefix(last, "Command timed out after ") {
		return last
	}
	return ""
}
