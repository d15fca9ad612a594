package catalogio

import (
	"path"
	"slices"
	"strings"
	"unicode"
)

// splitList splits cell at each comma that is not escaped with a backslash, and omits empty items.
func splitList(cell string) []string {
	var items []string
	start := 0
	for offset := range len(cell) + 1 {
		isItemEnd := offset == len(cell) || cell[offset] == ',' && (offset == 0 || cell[offset-1] != '\\')
		if !isItemEnd {
			continue
		}
		item := strings.TrimSpace(cell[start:offset])
		if item != "" {
			items = append(items, strings.ReplaceAll(item, `\,`, ","))
		}
		start = offset + 1
	}
	return items
}

func joinList(items []string) string {
	var cell strings.Builder
	for i, item := range items {
		if i > 0 && strings.HasSuffix(items[i-1], `\`) {
			cell.WriteByte(' ') // The space prevents the backslash from escaping the separator.
		}
		if i > 0 {
			cell.WriteString(", ")
		}
		cell.WriteString(strings.ReplaceAll(item, ",", `\,`))
	}
	return cell.String()
}

// splitLinks splits an images cell. A newline or a vertical bar is always a separator. A comma, semicolon or space
// can be part of a link, so it is a separator only after an image file name or before an absolute URL.
func splitLinks(cell string) []string {
	const maxExtensionBytes = len(".jpeg")
	var links []string
	addLink := func(link string) {
		link = strings.TrimFunc(link, isLinkSeparator)
		if link != "" {
			links = append(links, strings.ReplaceAll(link, `\,`, ","))
		}
	}
	start := 0
	for offset, r := range cell {
		isSeparator := r == '\n' || r == '|'
		if !isSeparator && r < unicode.MaxASCII && isLinkSeparator(r) {
			suffix := cell[max(start, offset-maxExtensionBytes):offset]
			isSeparator = isImageName(suffix) || isAbsoluteURL(cell[offset+1:])
		}
		if isSeparator {
			addLink(cell[start:offset])
			start = offset + 1
		}
	}
	addLink(cell[start:])
	return links
}

func isLinkSeparator(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) }

func isImageName(link string) bool {
	extensions := []string{".jpg", ".jpeg", ".png", ".gif", ".webp", ".avif", ".heic"}
	return slices.Contains(extensions, strings.ToLower(path.Ext(link)))
}

func isAbsoluteURL(link string) bool {
	start := strings.ToLower(link[:min(len(link), len("https://"))])
	return strings.HasPrefix(start, "http://") || start == "https://"
}
