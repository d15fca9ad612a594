package mail

import (
	"embed"
	"errors"
	"fmt"
	htmltemplate "html/template"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	texttemplate "text/template"
)

//go:embed templates
var embeddedTemplates embed.FS

// templateSet holds the templates of one language. The layouts share the phrases that LANGUAGE.tmpl defines.
type templateSet struct {
	text *texttemplate.Template
	html *htmltemplate.Template
}

// loadLanguages parses the built-in templates, each replaced by the file of the same name in directory.
func loadLanguages(directory string) (map[string]templateSet, error) {
	fileSystem, err := fs.Sub(embeddedTemplates, "templates")
	if err != nil {
		return nil, err
	}
	sources, err := readTemplates(fileSystem)
	if err != nil {
		return nil, err
	}
	english := sources["en.tmpl"]
	if directory != "" {
		overrides, err := readTemplates(os.DirFS(directory))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", directory, err)
		}
		maps.Copy(sources, overrides)
	}
	languages := map[string]templateSet{}
	for name, phrases := range sources {
		code, isPhraseFile := strings.CutSuffix(name, ".tmpl")
		if !isPhraseFile {
			continue
		}
		// English is parsed first, so that a file need only define the phrases that it changes.
		builtInPhrases, _ := fs.ReadFile(fileSystem, name)
		parsed, err := parseLanguage([]templateSource{
			{name: "en.tmpl", text: english},
			{name: name, text: string(builtInPhrases)},
			{name: name, text: phrases},
		}, sources)
		if err != nil {
			return nil, err
		}
		languages[strings.ToLower(code)] = parsed
	}
	return languages, nil
}

type templateSource struct{ name, text string }

func parseLanguage(phraseFiles []templateSource, layouts map[string]string) (templateSet, error) {
	templates := templateSet{text: texttemplate.New(""), html: htmltemplate.New("")}
	for _, phrases := range phraseFiles {
		if _, err := templates.text.New(phrases.name).Parse(phrases.text); err != nil {
			return templates, err
		}
		if _, err := templates.html.New(phrases.name).Parse(phrases.text); err != nil {
			return templates, err
		}
	}
	_, textErr := templates.text.New("mail.txt").Parse(layouts["mail.txt"])
	_, htmlErr := templates.html.New("mail.html").Parse(layouts["mail.html"])
	_, pageErr := templates.html.New("unsubscribe.html").Parse(layouts["unsubscribe.html"])
	return templates, errors.Join(textErr, htmlErr, pageErr)
}

func readTemplates(fileSystem fs.FS) (map[string]string, error) {
	entries, err := fs.ReadDir(fileSystem, ".")
	if err != nil {
		return nil, err
	}
	sources := map[string]string{}
	for _, entry := range entries {
		name := entry.Name()
		isLayout := slices.Contains([]string{"mail.txt", "mail.html", "unsubscribe.html"}, name)
		if strings.HasPrefix(name, ".") || !isLayout && path.Ext(name) != ".tmpl" {
			continue
		}
		text, err := fs.ReadFile(fileSystem, name)
		if err != nil {
			return nil, err
		}
		sources[name] = strings.TrimPrefix(string(text), "\ufeff")
	}
	if len(sources) == 0 {
		return nil, errors.New("found none of mail.html, mail.txt, unsubscribe.html or LANGUAGE.tmpl")
	}
	return sources, nil
}
