package validation

import (
	"embed"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/nicksnyder/go-i18n/v2/i18n"
	"golang.org/x/text/language"
)

// English is the language of the API, the commands, the logs and stored messages.
const English = "en"

// Each file is named FEATURE.LANGUAGE.json, and maps codes to messages.
//
//go:embed messages
var messageFiles embed.FS

// getCatalog returns the parsed form of messageFiles.
//
//nolint:gochecknoglobals // The catalogue is immutable, and the Error method has no parameter to receive it.
var getCatalog = sync.OnceValue(loadCatalog)

type catalog struct {
	bundle           *i18n.Bundle
	englishTemplates []messageTemplate
}

// loadCatalog panics if an embedded file is malformed, which the tests of this package detect.
func loadCatalog() *catalog {
	loaded := &catalog{bundle: i18n.NewBundle(language.English)}
	// Glob fails only for a malformed pattern.
	paths, _ := fs.Glob(messageFiles, "messages/*.json")
	for _, path := range paths {
		file, err := loaded.bundle.LoadMessageFileFS(messageFiles, path)
		if err != nil {
			panic(fmt.Errorf("load %s: %w", path, err))
		}
		if file.Tag == language.English {
			loaded.addEnglishTemplates(file.Messages)
		}
	}
	return loaded
}

// Localize returns the message in the language with that BCP 47 tag, or else in English, without the field's name.
func (e *Error) Localize(languageTag string) string {
	args := make(Args, len(e.Args))
	for name, value := range e.Args {
		if cause, isError := value.(error); isError {
			value = LocalizeError(cause, languageTag)
		}
		args[name] = value
	}
	localizer := i18n.NewLocalizer(getCatalog().bundle, languageTag)
	// When a translation is missing, Localize returns the English message together with an error.
	message, _ := localizer.Localize(&i18n.LocalizeConfig{MessageID: string(e.Code), TemplateData: args})
	if message == "" {
		return string(e.Code)
	}
	return message
}

// LocalizeError returns the text of err, with the message of each coded error that it wraps localized.
func LocalizeError(err error, languageTag string) string {
	text := err.Error()
	if languageTag == English {
		return text
	}
	for _, coded := range Collect(err) {
		text = strings.Replace(text, coded.Localize(English), coded.Localize(languageTag), 1)
	}
	return text
}
