package reclass

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/natron/natron/internal/value"
)

// A scalar is typed as PyYAML types it. yaml.v3 follows YAML 1.2, where `no` is
// text and `1e3` a number, so it is trusted with syntax only.
type scalar struct {
	text string // as it was written, less quotes
	data any    // as event data
	yaml string // reads back as the same value, in block and flow style alike
}

var (
	words = map[string]any{
		"": nil, "~": nil, "null": nil, "Null": nil, "NULL": nil,
		"yes": true, "Yes": true, "YES": true, "true": true, "True": true, "TRUE": true, "on": true, "On": true, "ON": true,
		"no": false, "No": false, "NO": false, "false": false, "False": false, "FALSE": false, "off": false, "Off": false, "OFF": false,
	}
	intSyntax   = regexp.MustCompile(`^[-+]?(0b[01_]+|0x[\da-fA-F_]+|0[0-7_]*|[1-9][\d_]*(:[0-5]?\d)*)$`)
	floatSyntax = regexp.MustCompile(`^(([-+]?\d[\d_]*\.[\d_]*|\.\d[\d_]*)([eE][-+]\d+)?|[-+]?\d[\d_]*(:[0-5]?\d)+\.[\d_]*|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$`)
	dateSyntax  = regexp.MustCompile(`^(\d{4}-\d\d-\d\d|\d{4}-\d\d?-\d\d?([Tt]|[ \t]+)\d\d?:\d\d:\d\d(\.\d*)?([ \t]*(Z|[-+]\d\d?(:\d\d)?))?)$`)
	// Only what no YAML reader takes for anything but text goes unquoted.
	bareSyntax = regexp.MustCompile(`^([A-Za-z_/][\w./-]*|\d+\.\d+\.\d+\.\d+)$`)
)

func stringScalar(s string) scalar {
	if _, isWord := words[s]; !isWord && bareSyntax.MatchString(s) {
		return scalar{s, s, s}
	}
	return scalar{s, s, strconv.Quote(s)} // each of Go's escapes is one of YAML's
}

func readScalar(n *yaml.Node) scalar {
	s := n.Value
	word, isWord := words[s]
	switch {
	case n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str":
		return scalar{s, s, n.Tag + " " + strconv.Quote(s)}
	case n.Style != 0:
	case isWord && word == nil:
		return scalar{s, nil, "null"}
	case isWord:
		return scalar{s, word, strconv.FormatBool(word == true)}
	case intSyntax.MatchString(s):
		return readInt(s)
	case floatSyntax.MatchString(s):
		return readFloat(s)
	case dateSyntax.MatchString(s):
		return scalar{s, s, s}
	}
	return stringScalar(s)
}

// places splits a number, which YAML 1.1 lets be in base 60, as in 1:30.
func places(s string) []string {
	return strings.Split(strings.ReplaceAll(strings.TrimLeft(s, "+-"), "_", ""), ":")
}

func readInt(s string) scalar {
	n := new(big.Int)
	for _, place := range places(s) {
		base := 0 // the prefix tells
		if strings.Contains(s, ":") {
			base = 10
		}
		digit, ok := new(big.Int).SetString(place, base)
		if !ok {
			return stringScalar(s)
		}
		n.Mul(n, big.NewInt(60)).Add(n, digit)
	}
	if s[0] == '-' {
		n.Neg(n)
	}
	data, _ := value.Decode([]byte(n.String())) // digits are valid JSON
	return scalar{s, data, n.String()}
}

func readFloat(s string) scalar {
	var f float64
	for _, place := range places(s) {
		if word := strings.ToLower(place); word == ".inf" || word == ".nan" {
			place = word[1:]
		}
		digit, _ := strconv.ParseFloat(place, 64) // out of range is infinite, as in Python
		f = f*60 + digit
	}
	if s[0] == '-' {
		f = -f
	}
	if math.IsInf(f, 0) || math.IsNaN(f) {
		return scalar{s, value.FormatFloat(f), s}
	}
	return scalar{s, f, s}
}
