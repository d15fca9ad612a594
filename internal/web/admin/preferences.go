package admin

import (
	"time"

	bcp47 "golang.org/x/text/language"
)

const (
	languageCookie     = "aftersave_language"
	themeCookie        = "aftersave_theme"
	preferenceLifetime = 365 * 24 * time.Hour
)

func (s *Site) setPreferences(page *pageContext) error {
	fields := page.parseForm()
	for fieldName, cookieName := range map[string]string{"language": languageCookie, "theme": themeCookie} {
		value := fields.Get(fieldName)
		if value != "" {
			page.setCookie(cookieName, value, preferenceLifetime)
		}
	}
	return page.redirectBack(HomePath, "")
}

// chooseLanguage returns the first supported language among languageCookie and the Accept-Language header, or else
// the default language.
func (s *Site) chooseLanguage(page *pageContext) *language {
	preferredCodes := []string{page.getCookie(languageCookie)}
	// A malformed header gives no tags.
	acceptedTags, _, _ := bcp47.ParseAcceptLanguage(page.request.Header.Get("Accept-Language"))
	for _, tag := range acceptedTags {
		base, _ := tag.Base()
		preferredCodes = append(preferredCodes, base.String())
	}
	for _, code := range preferredCodes {
		for _, supported := range s.languages {
			if supported.Code == code {
				return supported
			}
		}
	}
	return s.languages[0]
}
