package mcpclient

import (
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/spore/spore/pkg/base/plain"
)

// print writes text, and saves images and other binary content in files that it names.
func (r request) print(content mcp.Content) (err error) {
	switch content := content.(type) {
	case *mcp.TextContent:
		_, err = fmt.Fprintln(r.out, content.Text)
	case *mcp.ImageContent:
		err = r.save(content.MIMEType, content.Data)
	case *mcp.AudioContent:
		err = r.save(content.MIMEType, content.Data)
	case *mcp.EmbeddedResource:
		err = r.printResource(content.Resource, true)
	default: // such as a link to a resource
		err = r.printJSON("", content)
	}
	return err
}

func (r request) printResource(resource *mcp.ResourceContents, named bool) error {
	if resource == nil {
		return nil
	}
	if named {
		fmt.Fprintf(r.out, "[resource %s]\n", plain.Line(resource.URI, 2000))
	}
	if resource.Blob != nil {
		return r.save(resource.MIMEType, resource.Blob)
	}
	_, err := fmt.Fprintln(r.out, resource.Text)
	return err
}

func (r request) printJSON(before string, value any) error {
	fmt.Fprint(r.out, before)
	encoder := json.NewEncoder(r.out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// repeats returns a test for the text that only repeats a result's structured content. Most servers send both. Python's SDK wraps
// a plain value as {"result": value}, and the reference servers as {"content": value}.
func repeats(structured any) func(mcp.Content) bool {
	return func(content mcp.Content) bool {
		text, ok := content.(*mcp.TextContent)
		if !ok {
			return false
		}
		var value any = text.Text
		if decoder := json.NewDecoder(strings.NewReader(text.Text)); json.Valid([]byte(text.Text)) {
			decoder.UseNumber()
			_ = decoder.Decode(&value)
		}
		return slices.ContainsFunc([]any{value, map[string]any{"result": value}, map[string]any{"content": text.Text}},
			func(same any) bool { return reflect.DeepEqual(same, structured) })
	}
}

func (r request) save(kind string, data []byte) error {
	pattern, next := "mcp-*", ""
	if extensions, _ := mime.ExtensionsByType(kind); len(extensions) > 0 {
		pattern += extensions[0]
	}
	if strings.HasPrefix(kind, "image/") {
		next = "; the read tool shows it"
	}
	file, err := os.CreateTemp("", pattern)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	fmt.Fprintf(r.out, "[%s saved as %s%s]\n", plain.Line(kind, 80), file.Name(), next)
	return errors.Join(err, file.Close())
}
