package py

import (
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Binary applies one of + - * / // % and **.
func Binary(op string, a, b Value) Value {
	Defined(a)
	if _, ok := AsString(a); ok && op == "%" {
		return Percent(a, b)
	}
	Defined(b)
	x, xNumber := AsFloat(a)
	y, yNumber := AsFloat(b)
	if xNumber && yNumber {
		if y == 0 && (op == "/" || op == "//" || op == "%") || x == 0 && y < 0 && op == "**" {
			Raise("division by zero")
		}
		if TypeName(a) != "float" && TypeName(b) != "float" {
			return intOp(op, bigInt(a), bigInt(b))
		}
		return floatOp(op, x, y)
	}
	switch {
	case op == "+" && TypeName(a) == TypeName(b):
		if sum, ok := concat(a, b); ok {
			return sum
		}
	case op == "*" && yNumber:
		return repeat(a, MustInt(b))
	case op == "*" && xNumber:
		return repeat(b, MustInt(a))
	case op == "-" && (strings.HasPrefix(TypeName(a), "dict_") || strings.HasPrefix(TypeName(b), "dict_")):
		Unsupported("sets")
	}
	Raise("cannot apply %s to %s and %s", op, TypeName(a), TypeName(b))
	return nil
}

func concat(a, b Value) (Value, bool) {
	if _, ok := AsString(a); ok {
		if IsMarkup(a) || IsMarkup(b) {
			return AsMarkup(Join(Literal(""), []Value{Escape(a), Escape(b)})), true
		}
		return Join(Literal(""), []Value{a, b}), true
	}
	x, ok := Sequence(a)
	y, _ := Sequence(b)
	checkItems(len(x) + len(y))
	return like(a, slices.Concat(x, y)), ok
}

func repeat(v Value, n int) Value {
	n = min(max(n, 0), MaxText+1)
	if s, ok := AsString(v); ok {
		CheckText(len(s) * n)
		return sameKind(v, strings.Repeat(s, n))
	}
	items, ok := Sequence(v)
	if !ok {
		Raise("cannot multiply a %s", TypeName(v))
	}
	checkItems(len(items) * n)
	return like(v, slices.Repeat(items, n))
}

// like returns items as a tuple if model is one, else as a list.
func like(model Value, items []Value) Value {
	if _, ok := model.(Tuple); ok {
		return Tuple(items)
	}
	return &List{items}
}

// sameKind returns s, which was made from the str model, as the same kind of str.
func sameKind(model Value, s string) Value {
	if IsMarkup(model) {
		return AsMarkup(Derive(s, model))
	}
	return Derive(s, model)
}

// maxBits keeps integers within the 4300 digits that Python will print.
const maxBits = 14000

func bigInt(v Value) *big.Int {
	if n, ok := v.(*big.Int); ok {
		return n
	}
	return big.NewInt(int64(MustInt(v)))
}

// Shrink returns n as an int if it fits.
func Shrink(n *big.Int) Value {
	if n.IsInt64() {
		return int(n.Int64())
	}
	if n.BitLen() > maxBits {
		Raise("a number is longer than the limit of %d bits", maxBits)
	}
	return n
}

func intOp(op string, x, y *big.Int) Value {
	z := new(big.Int)
	switch op {
	case "+":
		z.Add(x, y)
	case "-":
		z.Sub(x, y)
	case "*":
		z.Mul(x, y)
	case "/":
		f, _ := new(big.Rat).SetFrac(x, y).Float64()
		return math.Copysign(f, float64(cmpSign(x)*cmpSign(y)))
	case "**":
		if y.Sign() < 0 {
			Unsupported("a negative power")
		}
		if !y.IsInt64() || y.Int64() > maxBits || x.BitLen()*int(y.Int64()) > 2*maxBits {
			Raise("a number is longer than the limit of %d bits", maxBits)
		}
		z.Exp(x, y, nil)
	default:
		_, rest := z.QuoRem(x, y, new(big.Int))
		if rest.Sign()*y.Sign() < 0 {
			z.Sub(z, big.NewInt(1))
			rest.Add(rest, y)
		}
		if op == "%" {
			z = rest
		}
	}
	return Shrink(z)
}

func cmpSign(n *big.Int) int { return n.Sign() | 1 }

func floatOp(op string, x, y float64) float64 {
	switch op {
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	case "/":
		return x / y
	case "**":
		Unsupported("a power of a float") // C and Go may round it differently
	}
	rest := math.Mod(x, y)
	quotient := (x - rest) / y
	if rest == 0 {
		rest = math.Copysign(0, y)
	} else if (y < 0) != (rest < 0) {
		rest, quotient = rest+y, quotient-1
	}
	if op == "%" {
		return rest
	}
	if quotient == 0 {
		return math.Copysign(0, x/y)
	}
	return math.Round(quotient)
}

// Negate is -v.
func Negate(v Value) Value {
	if f, ok := v.(float64); ok {
		return -f
	}
	return Shrink(new(big.Int).Neg(bigInt(v)))
}

// Truncate is int(f).
func Truncate(f float64) Value {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		Raise("cannot turn %v into an int", f)
	}
	n, _ := big.NewFloat(f).Int(nil)
	return Shrink(n)
}

var (
	intSyntax   = regexp.MustCompile(`^[-+]?[0-9a-z]+(_[0-9a-z]+)*$`)
	floatSyntax = regexp.MustCompile(`^[-+]?(inf|infinity|nan|(\d+(_\d+)*(\.(\d+(_\d+)*)?)?|\.\d+(_\d+)*)(e[-+]?\d+(_\d+)*)?)$`)
	basePrefix  = map[int]string{2: "0b", 8: "0o", 16: "0x"}
)

func numeral(s string) string {
	if strings.ContainsFunc(s, func(r rune) bool { return r > unicode.MaxASCII && unicode.IsDigit(r) }) {
		Unsupported("digits outside ASCII")
	}
	return strings.ToLower(strings.TrimFunc(s, unicode.IsSpace))
}

// ParseInt is int(s, base).
func ParseInt(s string, base int) (Value, bool) {
	if base < 2 || base > 36 {
		Unsupported("numbers in base %d", base)
	}
	s = numeral(s)
	if !intSyntax.MatchString(s) || len(s) > 4300 {
		return nil, false
	}
	digits := strings.TrimLeft(s, "+-")
	sign := s[:len(s)-len(digits)]
	digits = strings.TrimPrefix(digits, basePrefix[base])
	n, ok := new(big.Int).SetString(sign+strings.ReplaceAll(digits, "_", ""), base)
	if !ok {
		return nil, false
	}
	return Shrink(n), true
}

// ParseFloat is float(s).
func ParseFloat(s string) (float64, bool) {
	s = numeral(s)
	if !floatSyntax.MatchString(s) {
		return 0, false
	}
	if strings.HasSuffix(s, "nan") {
		return math.NaN(), true
	}
	f, _ := strconv.ParseFloat(strings.ReplaceAll(s, "_", ""), 64) // out of range is infinity in Python too
	return f, true
}
