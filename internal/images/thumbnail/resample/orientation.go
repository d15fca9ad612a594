package resample

// Orientation is one of the eight EXIF transformations. The source axes are flipped first, then transposed.
type Orientation struct {
	FlipX, FlipY, Transpose bool
}

// ConvertEXIFOrientation returns the transformation for a value of the EXIF Orientation tag. Values outside 2 to 8 give
// the identity.
func ConvertEXIFOrientation(orientation int) Orientation {
	if orientation < 2 || orientation > 8 {
		return Orientation{}
	}
	return Orientation{
		FlipX:     orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8,
		FlipY:     orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7,
		Transpose: orientation >= 5,
	}
}

// Compose returns the transformation that applies the receiver and then next.
func (o Orientation) Compose(next Orientation) Orientation {
	if o.Transpose {
		next.FlipX, next.FlipY = next.FlipY, next.FlipX
	}
	return Orientation{
		FlipX: o.FlipX != next.FlipX, FlipY: o.FlipY != next.FlipY, Transpose: o.Transpose != next.Transpose,
	}
}

// TransformSize returns the size of a width by height image after the transformation.
func (o Orientation) TransformSize(width, height int) (int, int) {
	if o.Transpose {
		return height, width
	}
	return width, height
}
