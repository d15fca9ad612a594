package shopview

import (
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

// Class groups the SQL types that are read in the same way.
type Class int

// These are the values of Class. ClassOther covers the types that no field accepts, such as TIME and GEOMETRY.
const (
	ClassOther Class = iota
	ClassNull
	ClassText
	ClassBinary
	ClassEnum
	ClassInteger
	ClassDecimal
	ClassFloat
	ClassDouble
	ClassBit
	ClassTime
)

// floatDecimals is the precision of a price. Further digits of a FLOAT or DOUBLE are rounding error.
const floatDecimals = 4

// Column is one column of a view.
type Column struct {
	// Name is in lower case, as MySQL ignores the case of column names.
	Name string
	// Type is the SQL type, such as VARCHAR.
	Type string
	// charset and collation are empty unless the column holds text.
	charset   string
	collation string
}

// GetClass returns the class of c.Type.
func (c Column) GetClass() Class {
	switch strings.TrimPrefix(c.Type, "UNSIGNED ") {
	case "NULL":
		return ClassNull
	case "CHAR", "VARCHAR", "TINYTEXT", "TEXT", "MEDIUMTEXT", "LONGTEXT", "JSON":
		return ClassText
	case "BINARY", "VARBINARY", "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB":
		return ClassBinary
	case "ENUM", "SET":
		return ClassEnum
	case "TINYINT", "SMALLINT", "MEDIUMINT", "INT", "BIGINT", "YEAR":
		return ClassInteger
	case "DECIMAL":
		return ClassDecimal
	case "FLOAT":
		return ClassFloat
	case "DOUBLE":
		return ClassDouble
	case "BIT":
		return ClassBit
	case "DATE", "DATETIME", "TIMESTAMP":
		return ClassTime
	}
	return ClassOther
}

func (c Column) isText() bool { return c.GetClass() == ClassText || c.GetClass() == ClassEnum }

// CanBeKey reports whether the column's values compare exactly, and in the order in which they sort.
func (c Column) CanBeKey() bool {
	class := c.GetClass()
	return class == ClassText || class == ClassBinary || class == ClassInteger || class == ClassDecimal
}

// NormalizeKey returns key as the column would return it: without the leading zeros of a ZEROFILL integer.
func (c Column) NormalizeKey(key string) string {
	number, isInteger := new(big.Int).SetString(strings.TrimSpace(key), 10)
	if c.GetClass() != ClassInteger || !isInteger {
		return key
	}
	return number.String()
}

// buildExpression returns the SQL whose result formatValue takes.
func (c Column) buildExpression() string {
	name := QuoteIdentifier(c.Name)
	switch c.GetClass() {
	case ClassText:
		// MariaDB returns a JSON_ARRAYAGG in the column's character set, whatever the connection's is.
		if !strings.HasPrefix(c.charset, "utf8") {
			return "CONVERT(CAST(" + name + " AS BINARY) USING " + c.charset + ")"
		}
	case ClassFloat:
		// The server would round a FLOAT to six digits.
		return name + " + 0e0"
	case ClassBit:
		return name + " + 0"
	case ClassTime:
		// The function applies the server's time zone, and returns 0 or NULL for a zero date.
		return "UNIX_TIMESTAMP(" + name + ")"
	}
	return name
}

// formatValue returns a value as the API would take it. NULL and a zero date are the empty string.
func formatValue(class Class, value []byte) string {
	if len(value) == 0 || class != ClassFloat && class != ClassDouble && class != ClassTime {
		return string(value)
	}
	// The server's numbers are well formed.
	number, _ := decimal.NewFromString(string(value))
	if class == ClassTime {
		return formatUnixTime(number)
	}
	if class == ClassFloat {
		// The shortest decimal that rounds to the same float32 is the one that the shop stored.
		number, _ = decimal.NewFromString(strconv.FormatFloat(number.InexactFloat64(), 'f', -1, 32))
	}
	return number.Round(floatDecimals).String()
}

func formatUnixTime(seconds decimal.Decimal) string {
	if seconds.IsZero() {
		return ""
	}
	return time.UnixMicro(seconds.Shift(6).IntPart()).UTC().Format(time.RFC3339Nano)
}
