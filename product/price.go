package product

import (
	"math"
	"strconv"

	"github.com/shopspring/decimal"

	"aftersave/internal/validation"
)

const (
	maxPriceDecimals      = 4
	maxPriceIntegerDigits = 14
	// maxPriceTextLength limits the length and the exponent of a price, which bounds the time of the arithmetic.
	maxPriceTextLength = 40
)

// Price is an exact decimal that keeps its trailing zeros: "39.90" stays "39.90". The zero value is no price.
type Price struct {
	text           string
	tenThousandths int64
}

// ParsePrice parses a decimal that has a point as its separator and no digit grouping. An empty text is no price.
func ParsePrice(text string) (Price, error) {
	if text == "" {
		return Price{}, nil
	}
	if len(text) > maxPriceTextLength {
		return Price{}, validation.New(validation.CodePriceTextTooLong, nil)
	}
	amount, err := decimal.NewFromString(text)
	if err != nil || amount.Exponent() > maxPriceTextLength || amount.Exponent() < -maxPriceTextLength {
		return Price{}, validation.New(validation.CodeInvalidPrice, validation.Args{"Value": strconv.Quote(text)})
	}
	tenThousandths := amount.Shift(maxPriceDecimals)
	switch {
	case amount.IsNegative():
		return Price{}, validation.New(validation.CodeNegativePrice, nil)
	case !tenThousandths.IsInteger():
		args := validation.Args{"Value": text, "Limit": maxPriceDecimals}
		return Price{}, validation.New(validation.CodePriceTooPrecise, args)
	case amount.NumDigits()+int(amount.Exponent()) > maxPriceIntegerDigits:
		return Price{}, validation.New(validation.CodePriceTooLarge, validation.Args{"Limit": maxPriceIntegerDigits})
	}
	decimalCount := min(max(-amount.Exponent(), 0), maxPriceDecimals)
	return Price{text: amount.StringFixed(decimalCount), tenThousandths: tenThousandths.IntPart()}, nil
}

// IsSet reports whether p is not the zero value.
func (p Price) IsSet() bool { return p.text != "" }

// String returns the decimal, or "" for the zero value.
func (p Price) String() string { return p.text }

// Less reports whether both prices are set and p is lower than other.
func (p Price) Less(other Price) bool {
	return p.IsSet() && other.IsSet() && p.tenThousandths < other.tenThousandths
}

// GetSortKey returns the amount in ten-thousandths, which is the value of the column price_order. Equal amounts have
// equal keys, whatever their trailing zeros, and the zero value sorts last.
func (p Price) GetSortKey() int64 {
	if !p.IsSet() {
		return math.MaxInt64
	}
	return p.tenThousandths
}
