package api

import (
	"regexp"
	"strconv"
	"strings"

	"aftersave/product"
)

// etagPattern matches an ETag of formatETag as a client sends it back. A proxy that compresses a response makes its
// tag weak (nginx) or appends the coding: "3-gzip" and "3-br" (Apache), "3-zstd" (Caddy), "3--gzip" (Jetty).
var etagPattern = regexp.MustCompile(`^(?:W/)?"*(\d+)"*(?:[-;+:]+[a-zA-Z]+"*)*$`)

func formatETag(version int64) string { return `"` + strconv.FormatInt(version, 10) + `"` }

// parseETags returns the versions in the lines of an If-Match or If-None-Match header, or nil if the lines are empty.
// It omits a tag that does not match etagPattern, so that such a tag matches no version.
func parseETags(lines ...string) []int64 {
	if strings.Join(lines, "") == "" {
		return nil
	}
	versions := []int64{}
	for tag := range strings.SplitSeq(strings.Join(lines, ","), ",") {
		tag = strings.TrimSpace(tag)
		if strings.Trim(tag, `"`) == "*" {
			versions = append(versions, product.AnyVersion)
			continue
		}
		match := etagPattern.FindStringSubmatch(tag)
		if match == nil {
			continue
		}
		version, err := strconv.ParseInt(match[1], 10, 64)
		if err == nil {
			versions = append(versions, version)
		}
	}
	return versions
}
