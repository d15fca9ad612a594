package catalogio

import (
	"net/url"
	"slices"
	"strings"

	"aftersave/internal/catalogio/spreadsheet"
	"aftersave/internal/images/imagedir"
	"aftersave/internal/validation"
)

// MaxFileBytes is the size limit of an upload.
const MaxFileBytes = 200 << 20

const mapColumnOption = "map_column"

// ErrTooLarge is returned for a file that exceeds MaxFileBytes.
var ErrTooLarge = validation.New(validation.CodeImportFileTooLarge, nil)

// Request holds the options of an import. Its struct tags define the flags of the import command.
type Request struct {
	Filename string `kong:"-"`
	// KeepFile stores the file of a dry run for Importer.RemapColumns.
	KeepFile bool `kong:"-"`

	DryRun     bool   `help:"Report what would be created, updated and rejected, and change nothing."`
	Notify     bool   `help:"Notify subscribers about new products, restocks and price drops."`
	SkipImages bool   `help:"Do not import the file's images."`
	ImageBase  string `placeholder:"URL|DIR" help:"What relative image paths start from: a URL, or a directory within the server's --source-image-dir."`
	Encoding   string `placeholder:"NAME" help:"The encoding of a text file that is not UTF-8, such as cp949 or cp1252."`
	Decimal    string `placeholder:"point|comma" help:"The decimal separator, if the file's numbers are ambiguous."`
	Sheet      string `placeholder:"NAME" help:"The worksheet to read, where a workbook has several."`

	RefreshImages bool     `help:"Download each image URL again, also if the product has that image."`
	MapColumn     []string `sep:"none" placeholder:"COLUMN=FIELD" help:"Read a column as a field, or leave it out with COLUMN=ignore. Repeatable."`
}

// mapBooleanOptions returns a pointer to each boolean option, by the name of its form field.
func (r *Request) mapBooleanOptions() map[string]*bool {
	return map[string]*bool{
		"dry_run": &r.DryRun, "notify": &r.Notify, "skip_images": &r.SkipImages, "refresh_images": &r.RefreshImages,
	}
}

// mapStringOptions returns a pointer to each string option, by the name of its form field.
func (r *Request) mapStringOptions() map[string]*string {
	return map[string]*string{
		"image_base": &r.ImageBase,
		"encoding":   &r.Encoding,
		"decimal":    &r.Decimal,
		"sheet":      &r.Sheet,
	}
}

// EncodeForm encodes the options that are set as form fields. It is the inverse of ParseForm.
func (r Request) EncodeForm() url.Values {
	form := url.Values{mapColumnOption: r.MapColumn}
	for key, option := range r.mapBooleanOptions() {
		if *option {
			form.Set(key, "true")
		}
	}
	for key, option := range r.mapStringOptions() {
		if *option != "" {
			form.Set(key, *option)
		}
	}
	return form
}

// ParseForm decodes form into a Request. It rejects unknown fields, so that a misspelt dry_run starts no import.
func ParseForm(form url.Values) (Request, error) {
	var request Request
	stringOptions := request.mapStringOptions()
	booleanOptions := request.mapBooleanOptions()
	var errs validation.Errors
	for key, values := range form {
		value := strings.TrimSpace(values[len(values)-1])
		switch {
		case key == mapColumnOption:
			request.MapColumn = slices.DeleteFunc(slices.Clone(values), func(value string) bool { return value == "" })
		case stringOptions[key] != nil:
			*stringOptions[key] = value
		case booleanOptions[key] != nil:
			isTrue := slices.Contains([]string{"true", "t", "1", "yes", "y", "on"}, strings.ToLower(value))
			// PHP encodes false as the empty string.
			isFalse := slices.Contains([]string{"false", "f", "0", "no", "n", "off", ""}, strings.ToLower(value))
			if !isTrue && !isFalse {
				errs.Add(key, validation.CodeImportInvalidBoolean, nil)
				return request, errs
			}
			*booleanOptions[key] = isTrue
		default:
			errs.Add(truncateText(key, 40), validation.CodeImportUnknownOption, nil)
			return request, errs
		}
	}
	return request, nil
}

func (r Request) parseMappings() ([]spreadsheet.Mapping, error) {
	var identifiers []string
	for f := range wholeRow {
		identifiers = append(identifiers, f.getIdentifier())
	}
	return spreadsheet.ParseMappings(r.MapColumn, identifiers)
}

func (r Request) validateOptions(imageDirectory imagedir.Directory) error {
	var errs validation.Errors
	if _, err := spreadsheet.NewTextReader(strings.NewReader(""), r.Encoding); err != nil {
		errs.AddCause("encoding", err)
	}
	if r.Decimal != "" && r.Decimal != "point" && r.Decimal != "comma" {
		errs.Add("decimal", validation.CodeImportInvalidDecimalOption, nil)
	}
	if err := validateImageBase(r.ImageBase, imageDirectory); err != nil {
		errs.AddCause("image_base", err)
	}
	_, err := r.parseMappings()
	return append(errs, validation.Collect(err)...).Err()
}

func validateImageBase(base string, imageDirectory imagedir.Directory) error {
	if base == "" {
		return nil
	}
	if strings.Contains(base, "://") {
		if baseURL, err := url.Parse(base); err != nil || baseURL.Host == "" || !isAbsoluteURL(base) {
			return validation.New(validation.CodeImportInvalidImageBase, nil)
		}
		return nil
	}
	files := imageDirectory.Open()
	defer files.Close()
	if err := files.CheckDirectory(base); err != nil {
		return validation.New(validation.CodeImportInvalidImageDirectory, validation.Args{"Cause": err})
	}
	return nil
}
