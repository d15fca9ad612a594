package decode

// readGIFProfile returns the ICC profile in an application extension before the first frame, or nil.
func readGIFProfile(source *Source) []byte {
	const screenFlagsOffset, headerSize, extensionIntroducer = 10, 13, 0x21
	const profileExtension = "\x21\xff\x0bICCRGBG1012"
	flags := source.readBytes(screenFlagsOffset, 1)
	if flags == nil {
		return nil
	}
	offset := headerSize
	hasPalette := flags[0]&0x80 != 0
	if hasPalette {
		offset += 3 << (flags[0]&7 + 1)
	}
	for {
		start := source.readBytes(offset, len(profileExtension))
		if start == nil || start[0] != extensionIntroducer {
			return nil
		}
		if string(start) == profileExtension {
			profile, _ := readGIFSubBlocks(source, offset+len(profileExtension))
			return profile
		}
		_, offset = readGIFSubBlocks(source, offset+2)
	}
}

// readGIFSubBlocks joins the sub-blocks at offset, up to maxProfileSize, and returns the offset after them.
func readGIFSubBlocks(source *Source, offset int) (data []byte, end int) {
	for {
		size := source.readBytes(offset, 1)
		if size == nil || size[0] == 0 {
			return data, offset + 1
		}
		if len(data) < maxProfileSize {
			data = append(data, source.readBytes(offset+1, int(size[0]))...)
		}
		offset += 1 + int(size[0])
	}
}
