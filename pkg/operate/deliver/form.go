package deliver

import (
	"bytes"
	"io"
	"mime/multipart"
)

// Form returns a multipart/form-data body that has the given fields and then the file. The file is streamed.
func (f File) Form(fileField string, fields map[string]string) (contentType string, body io.Reader, length int64) {
	var frame bytes.Buffer
	form := multipart.NewWriter(&frame)
	for name, value := range fields {
		_ = form.WriteField(name, value)
	}
	_, _ = form.CreateFormFile(fileField, f.Name)
	head := frame.Len()
	_ = form.Close()
	body = io.MultiReader(bytes.NewReader(frame.Bytes()[:head]), f.Content, bytes.NewReader(frame.Bytes()[head:]))
	return form.FormDataContentType(), body, int64(frame.Len()) + f.Content.Size()
}
