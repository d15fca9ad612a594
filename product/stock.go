package product

import (
	"fmt"
	"math"
	"strconv"

	"aftersave/internal/validation"
)

// ParseStock parses an integer. It returns nil for an empty text, which means that stock is not tracked.
func ParseStock(text string) (*int64, error) {
	if text == "" {
		return nil, nil
	}
	// A float64 represents every integer below 1e15 exactly, and ParseFloat also accepts "4.0" and "4e0".
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || number != math.Trunc(number) || math.Abs(number) >= 1e15 {
		return nil, validation.New(validation.CodeInvalidStock, validation.Args{"Value": fmt.Sprintf("%.40q", text)})
	}
	return new(int64(number)), nil
}

// formatStock is the inverse of ParseStock.
func formatStock(stock *int64) string {
	if stock == nil {
		return ""
	}
	return strconv.FormatInt(*stock, 10)
}

func isSameStock(a, b *int64) bool {
	if a == nil || b == nil {
		return a == b
	}
	return *a == *b
}
