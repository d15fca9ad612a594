#!/usr/bin/env bash
# Writes the test pattern in every format that the tests read. The files are committed, so run this only to add one.
# Needs ImageMagick, libjpeg-turbo-progs, webp, libavif-bin, libheif-examples and libvips-tools.
#
# card/ has four quadrants: red, green, blue, white. In files named alpha*, the white is transparent black.
# unsupported/ has variants that no decoder supports, and turbo/ has those that only libjpeg-turbo supports.
set -euo pipefail
cd "$(dirname "$0")"
mkdir -p card unsupported turbo
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

draw_pattern() { # Arguments: quadrant size, color of the last quadrant, output file.
  convert -size "$1" \( 'xc:rgb(200,60,50)' 'xc:rgb(70,170,80)' +append \) \( 'xc:rgb(60,90,190)' "xc:$2" +append \) -append -strip "$3"
}
rgb=$work/rgb.png alpha=$work/alpha.png ppm=$work/rgb.ppm
draw_pattern 33x19 white "PNG24:$rgb"
draw_pattern 33x19 none "PNG32:$alpha"
convert "$rgb" -depth 8 "$ppm"

for sampling in 1x1 2x1 1x2 2x2 4x1 4x2 2x2,2x1,1x1; do cjpeg -quality 95 -sample $sampling "$ppm" >"card/sampling-${sampling//,/-}.jpg"; done
cjpeg -quality 95 -progressive "$ppm" >card/progressive.jpg
cjpeg -quality 95 -restart 1 "$ppm" >card/restarts.jpg
cjpeg -quality 95 -rgb "$ppm" >card/rgb.jpg
cjpeg -quality 95 -rgb -sample 2x2 "$ppm" >card/rgb-subsampled.jpg
cjpeg -quality 95 -scans <(printf '0;\n1;\n2;\n') "$ppm" >card/scan-per-channel.jpg
cjpeg -quality 95 -sample 3x1 "$ppm" >turbo/sampling-3x1.jpg
cjpeg -quality 95 -progressive -restart 1 "$ppm" >turbo/progressive-restarts.jpg
cjpeg -arithmetic "$ppm" >unsupported/arithmetic.jpg
convert "$ppm" -sample 1601x701! ppm:- | cjpeg -quality 50 -optimize -restart 7B >restarts-large.jpg
convert "$rgb" -colorspace CMYK -quality 95 cmyk.jpg
convert "$rgb" -colorspace CMYK -compress lzw cmyk.tiff
convert "$rgb" -colorspace CMYK -depth 16 -compress zip cmyk-16.tiff
convert "$rgb" -colorspace CMYK -compress jpeg -quality 95 cmyk-jpeg.tiff

convert "$rgb" -strip PNG48:card/16.png
convert "$rgb" -strip -interlace PNG PNG24:card/interlaced.png
convert "$alpha" -strip PNG64:card/alpha-16.png
convert "$alpha" -strip PNG8:card/alpha-palette.png
cp "$alpha" card/alpha.png

convert "$alpha" \( "$rgb" -negate \) card/alpha-animated.gif
convert "$rgb" BMP3:card/24.bmp
convert "$alpha" -type TrueColorAlpha card/alpha.bmp
convert "$rgb" -type Palette -compress none card/palette.bmp
convert "$rgb" -define bmp:subtype=RGB565 -type TrueColor unsupported/16.bmp

convert "$rgb" -type TrueColor -compress lzw card/lzw.tiff
convert "$rgb" -type TrueColor -depth 16 -compress zip -define tiff:endian=msb card/16.tiff
convert "$rgb" -type TrueColor -compress jpeg -quality 95 -define tiff:rows-per-strip=16 card/jpeg-strips.tiff
convert "$alpha" -type TrueColorAlpha -compress zip card/alpha.tiff
convert "$alpha" -type TrueColorAlpha -compress zip -define tiff:alpha=associated card/alpha-associated.tiff
vips tiffsave "$rgb" card/jpeg-tiles.tiff --strip --compression jpeg --Q 85 --tile --tile-width 32 --tile-height 32
convert "$rgb" -type TrueColor -compress zip -interlace plane unsupported/planar.tiff
convert "$rgb" -type TrueColor -compress zip -depth 32 -define quantum:format=floating-point unsupported/float.tiff
vips black "$work/black.v" 64 64
vips linear "$work/black.v" "$work/white.v" 1 255 --uchar
for min_is_white in true false; do
  vips copy "$work/white.v" "white-ccitt-$min_is_white.tiff[compression=ccittfax4,bitdepth=1,miniswhite=$min_is_white,strip]"
done

cwebp -quiet -q 95 "$rgb" -o card/lossy.webp
cwebp -quiet -q 95 -exact "$alpha" -o card/alpha-lossy.webp
cwebp -quiet -lossless "$alpha" -o card/alpha-lossless.webp
convert "$rgb" -negate "$work/other.png"
cwebp -quiet "$work/other.png" -o "$work/other.webp"
webpmux -frame card/alpha-lossy.webp +100 -frame "$work/other.webp" +100 -o card/alpha-animated.webp

avifenc -y 420 --irot 0 --imir 0 "$rgb" mirrored.avif
avifenc -y 420 -d 10 -r limited --cicp 1/13/1 "$rgb" card/10-bit-limited.avif
avifenc "$alpha" card/alpha.avif
convert "$alpha" -fill 'rgba(255,255,255,0.5)' -draw 'rectangle 33,19 65,37' "PNG32:$work/half.png"
avifenc --premultiply "$work/half.png" card/alpha-premultiplied.avif
avifenc "$rgb" "$work/other.png" card/animated.avif
convert "$rgb" -bordercolor black -border 100x50 -gravity northwest -crop +80+40 +repage "PNG24:$work/framed.png"
avifenc --crop 20,10,66,38 "$work/framed.png" card/cropped.avif
draw_pattern 64x64 white "PNG24:$work/square.png"
avifenc -y 420 --grid 2x2 "$work/square.png" grid.avif

heif-enc -q 80 "$rgb" -o card/8-bit.heic
heif-enc -q 80 "$alpha" -o card/alpha.heic
heif-enc -q 80 -b 10 card/16.png -o card/10-bit.heic
heif-enc -q 80 --matrix_coefficients=1 --full_range_flag=0 "$rgb" -o card/limited-709.heic
