package search

import (
	"context"
	"fmt"
	"unicode/utf8"

	"aftersave/internal/database"
	"aftersave/internal/search/memindex"
	"aftersave/internal/search/text"
	"aftersave/internal/updatelog"
	"aftersave/internal/validation"
)

const (
	// synonymsUpdateID stands for the synonyms in the update log. No product has this id.
	synonymsUpdateID = 0
	maxSynonymsInSet = 20
	maxSynonymLength = 100
)

// ReplaceSynonyms stores sets, each of which lists phrases that find each other. Every later search uses them.
func (x *Index) ReplaceSynonyms(ctx context.Context, sets [][]string) error {
	if errs := validateSynonyms(sets); len(errs) > 0 {
		return errs
	}
	return x.db.Write(ctx, func(tx *database.Tx) error {
		if err := writeSynonyms(ctx, tx, sets); err != nil {
			return err
		}
		return updatelog.Append(ctx, tx, x.db.Now(), []int64{synonymsUpdateID})
	})
}

func validateSynonyms(sets [][]string) validation.Errors {
	var errs validation.Errors
	for i, phrases := range sets {
		if len(phrases) < 2 || len(phrases) > maxSynonymsInSet {
			args := validation.Args{"Limit": maxSynonymsInSet}
			errs.Add(fmt.Sprintf("items[%d]", i), validation.CodeInvalidSynonymSet, args)
			continue
		}
		for j, phrase := range phrases {
			wordCount := len(text.ParseSearch(phrase).Words)
			isTooLong := wordCount > memindex.MaxSynonymWords || utf8.RuneCountInString(phrase) > maxSynonymLength
			if wordCount == 0 || isTooLong {
				args := validation.Args{"WordLimit": memindex.MaxSynonymWords, "Limit": maxSynonymLength}
				errs.Add(fmt.Sprintf("items[%d][%d]", i, j), validation.CodeInvalidSynonym, args)
			}
		}
	}
	return errs
}
