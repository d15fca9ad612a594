package validation

// These codes are the reasons for which an image is rejected at upload or fails permanently.
const (
	CodeUnsupportedImage        Code = "unsupported_image"
	CodeUnsupportedImageVariant Code = "unsupported_image_variant"
	CodeImageTooLarge           Code = "image_too_large"
	CodeImageTruncated          Code = "image_truncated"
	CodeImageDamaged            Code = "image_damaged"
	CodeImageDecodeTimeout      Code = "image_decode_timeout"
	CodeImageDecoderKilled      Code = "image_decoder_killed"
	CodeJPEGTurboRequired       Code = "jpeg_turbo_required"
)

// These codes are the Cause of CodeImageTooLarge. Each message includes the prefix "image too large", because
// LocalizeStored would otherwise parse that prefix as part of a leading placeholder.
const (
	CodeImageSideLimit  Code = "image_side_limit"
	CodeImagePixelLimit Code = "image_pixel_limit"
	CodeJPEGScanLimit   Code = "jpeg_scan_limit"
	CodeHEIFTileLimit   Code = "heif_tile_limit"
)

// These codes are the Cause of CodeUnsupportedImageVariant.
const (
	CodeBMPEncoding          Code = "bmp_encoding"
	CodeBMPLinkedProfile     Code = "bmp_linked_profile"
	CodeHEIFNoStillImage     Code = "heif_no_still_image"
	CodeHEIFAlphaSize        Code = "heif_alpha_size"
	CodeHEICLibheifRequired  Code = "heic_libheif_required"
	CodeImageColorMatrix     Code = "image_color_matrix"
	CodeImageColorCodePoints Code = "image_color_code_points"
	CodeJPEGEncoding         Code = "jpeg_encoding"
	CodePNGCalibration       Code = "png_calibration"
	CodeTIFFCameraRaw        Code = "tiff_camera_raw"
	CodeTIFFCompression      Code = "tiff_compression"
	CodeTIFFBitDepth         Code = "tiff_bit_depth"
	CodeTIFFPlanar           Code = "tiff_planar"
	CodeTIFFPredictor        Code = "tiff_predictor"
	CodeTIFFNoPhotometric    Code = "tiff_no_photometric"
	CodeTIFFColorModel       Code = "tiff_color_model"
)
