package expr

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"github.com/shopspring/decimal"
)

// Limits of arithmetic.
const (
	// MaxDigits is the most digits on either side of the point in a number that is computed with.
	MaxDigits = 400
	// DivisionDigits is how many significant digits a quotient keeps. Halves round away from zero.
	DivisionDigits = 34
)

var errOutOfRange = fmt.Errorf("a number has more than %d digits before or after the point", MaxDigits)

// ParseDecimal reads a number, and refuses one that is past MaxDigits before it takes any memory.
func ParseDecimal(text string) (decimal.Decimal, error) {
	if len(text) > 3*MaxDigits {
		return decimal.Decimal{}, errOutOfRange
	}
	value, err := decimal.NewFromString(text)
	switch {
	case err != nil && !wholeNumeral.MatchString(strings.TrimPrefix(text, "-")):
		return decimal.Decimal{}, errors.New("the text is not a number such as 1204.55")
	case err != nil || !inRange(value):
		return decimal.Decimal{}, errOutOfRange
	}
	return value, nil
}

// FormatDecimal writes a number in full, with the trailing zeros it has: 1.10 stays 1.10.
func FormatDecimal(value decimal.Decimal) json.Number {
	return json.Number(value.StringFixed(max(0, -value.Exponent())))
}

func inRange(value decimal.Decimal) bool {
	return value.Exponent() >= -MaxDigits && magnitude(value) <= MaxDigits
}

// magnitude is the position of the first digit: 3 for 123.4, -1 for 0.05.
func magnitude(value decimal.Decimal) int { return value.NumDigits() + int(value.Exponent()) }

var numberType = types.NewOpaqueType("decimal")

// number is the only kind of number in an expression. One from the input is just its text until
// it is computed with; one that was computed has no text.
type number struct {
	text   json.Number
	value  decimal.Decimal
	parsed bool
}

func wholeNumber(n int64) *number { return &number{value: decimal.NewFromInt(n), parsed: true} }

func computed(value decimal.Decimal) ref.Val {
	if !inRange(value) {
		return types.WrapErr(errOutOfRange)
	}
	return &number{value: value, parsed: true}
}

func (n *number) digits() json.Number {
	if n.parsed && n.text == "" {
		return FormatDecimal(n.value)
	}
	return n.text
}

// decimal returns the value, and charges for work on one of its size.
func (n *number) decimal(r *run) (value decimal.Decimal, err error) {
	if value = n.value; !n.parsed {
		r.charge(1 + len(n.text)/bytesPerUnit)
		if value, err = ParseDecimal(string(n.text)); err != nil {
			return value, err
		}
	}
	exponent := int(value.Exponent())
	r.charge((value.NumDigits() + max(exponent, -exponent)) / bytesPerUnit)
	return value, nil
}

// integer returns the value for use as an index or a count.
func (n *number) integer(r *run) (int64, error) {
	value, err := n.decimal(r)
	if err != nil {
		return 0, err
	}
	whole, err := strconv.ParseInt(value.String(), 10, 64)
	if err != nil {
		return 0, errors.New("an index or a count must be a whole number that fits in 64 bits")
	}
	return whole, nil
}

func (n *number) Type() ref.Type { return numberType }
func (n *number) Value() any     { return n.digits() }

func (n *number) IsZeroValue() bool { return n.Equal(wholeNumber(0)) == types.True }

func (n *number) Equal(other ref.Val) ref.Val { return equal(new(run), n, other) }

func (n *number) ConvertToType(to ref.Type) ref.Val {
	if to == types.TypeType {
		return numberType
	}
	return types.NewErr("cannot convert a number to %s", to.TypeName())
}

func (n *number) ConvertToNative(to reflect.Type) (any, error) {
	return nil, fmt.Errorf("cannot convert a number to %s", to)
}
