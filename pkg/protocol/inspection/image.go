package inspection

import (
	"context"
	"sync"
)

// Fitted is an image that is within every provider's limits. Data is empty if the original already was.
type Fitted struct {
	MIME string
	Data []byte
	// From and To are the width and height before and after.
	From, To [2]int
}

// FitImage is the method of ImageJob.
var FitImage = Method[[]byte, Fitted]{"image.fit", "scaling the image", parseTime}

var scalers = sync.OnceValue(func() *pool { return newPool(ImageJob) })

// Fit scales an image in a helper process.
func Fit(ctx context.Context, image []byte) (Fitted, error) {
	return FitImage.Call(ctx, scalers(), image)
}
