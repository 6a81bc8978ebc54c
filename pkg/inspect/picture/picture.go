// Package picture scales an image down to what every provider takes.
package picture

import (
	"bytes"
	"context"
	"image"
	"image/color"

	"github.com/disintegration/imaging"
	_ "golang.org/x/image/webp" // imaging brings the other decoders

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/message"
)

const (
	// maxSide is Anthropic's limit once a request has more than 20 images, which any conversation may come to have.
	maxSide = 2000
	// maxPixels and maxSourceSide keep the decoded image, and the scaler's tables, within the helper's memory.
	maxPixels, maxSourceSide = 120_000_000, 100_000
	jpegQuality              = 85
)

// Fit leaves an image alone if it is small enough. It also leaves one whose header it cannot read, for the provider to judge.
func Fit(_ context.Context, data []byte) (fitted inspection.Fitted, _ error) {
	if message.MediaType(data) == "" {
		return fitted, nil
	}
	size, format, unread := image.DecodeConfig(bytes.NewReader(data))
	side := max(size.Width, size.Height)
	switch {
	case unread != nil, side <= maxSide && len(data) <= message.MaxImageBytes:
		return fitted, nil //nolint:nilerr // see above
	case side > maxSourceSide || size.Width*size.Height > maxPixels:
		return fitted, fault.New(fault.TooLarge, "at %dx%d it is past the limit of %d million pixels, or %d a side",
			size.Width, size.Height, maxPixels/1_000_000, maxSourceSide)
	}
	original, err := imaging.Decode(bytes.NewReader(data), imaging.AutoOrientation(true))
	if err != nil {
		return fitted, fault.New(fault.Usage, "it is too large to send as it is, and cannot be decoded: %v", err)
	}
	// PNG keeps a screenshot's text sharp, so it is tried first.
	for side, sharp := maxSide, format != "jpeg"; ; sharp = false {
		scaled := shrink(original, side)
		var encoded bytes.Buffer
		if fitted.MIME = "image/png"; sharp {
			err = imaging.Encode(&encoded, scaled, imaging.PNG)
		} else {
			paper := imaging.New(scaled.Bounds().Dx(), scaled.Bounds().Dy(), color.White)
			err = imaging.Encode(&encoded, imaging.Overlay(paper, scaled, image.Point{}, 1), imaging.JPEG, imaging.JPEGQuality(jpegQuality))
			fitted.MIME, side = "image/jpeg", side*3/4
		}
		if err != nil || encoded.Len() <= message.MaxImageBytes {
			fitted.Data, fitted.From, fitted.To = encoded.Bytes(), sizeOf(original), sizeOf(scaled)
			return fitted, err
		}
	}
}

func shrink(original image.Image, side int) image.Image {
	size := sizeOf(original)
	longest := max(size[0], size[1], side)
	return imaging.Resize(original, max(1, size[0]*side/longest), max(1, size[1]*side/longest), imaging.Box)
}

func sizeOf(picture image.Image) [2]int { return [2]int{picture.Bounds().Dx(), picture.Bounds().Dy()} }
