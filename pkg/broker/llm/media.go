package llm

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

const (
	// filePrefix starts the name that a file has among a route's refused parameters.
	filePrefix = "file_"
	// maxSuspects is how many files are left out one at a time, to find the one that a provider refuses.
	maxSuspects = 12
)

func fileParam(media message.Media) string {
	sum := sha256.Sum256(media.Data)
	return filePrefix + hex.EncodeToString(sum[:12])
}

func isFileParam(param string) bool { return strings.HasPrefix(param, filePrefix) }

// whyNot says why the model is not shown a file, or is empty if it is.
func (d dialect) whyNot(media message.Media) string {
	switch image := slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, media.MIME); {
	case !image && (media.MIME != message.PDF || !d.PDFs), image && d.noImages:
		return "cannot take " + media.MIME
	case image && len(media.Data) > cmp.Or(d.maxImage, message.MaxMediaBytes):
		return "cannot take an image of that size"
	case slices.ContainsFunc(d.refused, isFileParam) && !d.sends(fileParam(media)):
		return "has refused it"
	}
	return ""
}

// content returns the text of a user's or a tool's message, and the media that the provider accepts. The text is never blank.
func (d dialect) content(m *message.Message) (text string, taken []message.Media) {
	text = m.Text
	for _, media := range m.Media {
		if d.whyNot(media) == "" {
			taken = append(taken, media)
		} else {
			text += fmt.Sprintf("\n[%s (%s, %d bytes) is left out: this model cannot take it]", fileName(media), media.MIME, len(media.Data))
		}
	}
	switch {
	case !isBlank(text):
		return text, taken
	case len(taken) > 0:
		return "(attached)", taken
	}
	return "(empty)", nil
}

func fileName(media message.Media) string {
	_, extension, _ := strings.Cut(media.MIME, "/")
	return cmp.Or(media.Name, "file."+extension)
}

// noteLeftOut lists the files of a message that the model is not shown, so that the user can be told.
func (c *Context) noteLeftOut(m *message.Message) {
	for _, media := range m.Media {
		if why := c.dialect.whyNot(media); why != "" {
			c.leftOut = append(c.leftOut, protocol.Omission{What: fileName(media) + " is left out", Why: c.route.Model + " " + why})
		}
	}
}

// checkMedia refuses a conversation whose files must all be shown, and cannot be.
func (c *Context) checkMedia() *Error {
	if !c.prompt.KeepMedia || len(c.leftOut) == 0 {
		return nil
	}
	failure := permanent(fault.ProviderError, "it cannot take "+strings.TrimSuffix(c.leftOut[0].What, " is left out"))
	failure.Fault.Next = "use another model, or attach the file's text"
	return failure
}

// suspects lists the sets of files to try leaving out, the smallest loss first: each of the newest files alone, the files of each
// of the newest rounds, the older half, all before the last reply, and all. If the request is merely too large, no single file is
// to blame.
func (c *Context) suspects(tooLarge bool) (sets [][]string) {
	var shown []string
	var rounds [][]string
	answered := 0
	for _, m := range c.messages {
		if m.Role == message.Assistant && answered < len(shown) {
			rounds, answered = append(rounds, shown[answered:]), len(shown)
		}
		for _, media := range m.Media {
			if param := fileParam(media); c.dialect.whyNot(media) == "" && !slices.Contains(shown, param) {
				shown = append(shown, param)
			}
		}
	}
	if !tooLarge {
		for i := len(shown) - 1; i >= max(0, len(shown)-maxSuspects); i-- {
			sets = append(sets, shown[i:i+1])
		}
		sets = append(sets, shown[answered:])
		for i := len(rounds) - 1; i >= max(0, len(rounds)-maxSuspects); i-- {
			sets = append(sets, rounds[i])
		}
	}
	sets = append(sets, shown[:len(shown)/2], shown[:answered], shown)
	var distinct [][]string
	for _, set := range sets {
		if len(set) > 0 && !slices.ContainsFunc(distinct, func(tried []string) bool { return slices.Equal(tried, set) }) {
			distinct = append(distinct, set)
		}
	}
	return distinct
}

// withoutFaulty retries a request that was refused because of a file. It leaves out each set of suspects in turn, which costs
// nothing until a request passes. If none passes, or another failure occurs, the conversation stays whole.
func (c *Context) withoutFaulty(reply Reply, failure *Error, try func() (Reply, *Error)) (Reply, *Error) {
	whole, withheld, tooLarge := c.messages, c.withheld, failure.Fault.Type == fault.ContextOverflow
	sure := !tooLarge && !failure.Retryable // a retryable failure may have ended by itself, whatever was left out
	for _, set := range c.suspects(tooLarge) {
		c.messages, c.withheld = withoutSignaturesAfter(whole, set), slices.Concat(withheld, set)
		c.Reroute(c.route)
		if reply, failure = try(); failure == nil {
			if len(set) == 1 && sure {
				reply.RefusedFile = set[0]
			}
			return reply, nil
		}
		if failure.rejected != mediaPart || reply.Accepted {
			break
		}
	}
	c.messages, c.withheld = whole, withheld
	c.Reroute(c.route)
	return reply, failure
}

// withoutSignaturesAfter drops the signed reasoning from the first of the given files onwards. A signature covers all that
// precedes it, so it is invalid once a file is left out.
func withoutSignaturesAfter(messages []message.Message, files []string) []message.Message {
	messages, changed := slices.Clone(messages), false
	for i := range messages {
		changed = changed || slices.ContainsFunc(messages[i].Media, func(media message.Media) bool { return slices.Contains(files, fileParam(media)) })
		if changed {
			messages[i].Native = ""
		}
	}
	return messages
}
