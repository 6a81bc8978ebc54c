package inspection

import (
	"context"
	"sync"
)

// Fitted is an image within what every provider takes. Data is empty if the original was.
type Fitted struct {
	MIME string
	Data []byte
	// From and To are the width and height before and after.
	From, To [2]int
}

// FitImage is the method of ImageJob.
var FitImage = Method[[]byte, Fitted]{"image.fit", "scaling the image", parseTime}

var scalers = sync.OnceValue(func() *pool { return newPool(ImageJob) })

// Fit has a helper call FitImage.
func Fit(ctx context.Context, image []byte) (Fitted, error) {
	return FitImage.Call(ctx, scalers(), image)
}
