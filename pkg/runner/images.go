package runner

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/message"
)

// fitImages converts or scales down, in a helper, the images that a provider would refuse. notes tells the model what was done.
func (r *run) fitImages(all []message.Media) (kept []message.Media, notes string) {
	for _, media := range all {
		if media.MIME != message.PDF {
			fitted, err := inspection.Fit(r.ctx, media.Data)
			if err != nil {
				r.leaveOut(media.Name, err.Error())
				notes += fmt.Sprintf("\n[%s is left out: %v]", media.Name, err)
				continue
			}
			if len(fitted.Data) > 0 {
				media.MIME, media.Data = fitted.MIME, fitted.Data
			}
			if fitted.From != fitted.To {
				notes += fmt.Sprintf("\n[%s is %dx%d, and is shown at %dx%d]", media.Name, fitted.From[0], fitted.From[1], fitted.To[0], fitted.To[1])
			}
		}
		kept = append(kept, media)
	}
	return kept, notes
}

// namedAsMedia reports whether a file's name would make its sender expect the model to see it.
func namedAsMedia(path string) bool {
	extensions := strings.Fields(".png .jpg .jpeg .gif .webp .bmp .tif .tiff .heic .heif .avif .jxl .jp2 .ico .psd .pdf")
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

// leaveOut tells the user of a file that the model is not shown. A third-party agent reads its files itself.
func (r *run) leaveOut(name, why string) {
	if r.def.Agent == "" && !r.ended() {
		r.emit(event.Refusal{What: plain.Line(name, 200) + event.IsLeftOut, Why: why})
	}
}
