package yaml

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/natron/natron/internal/salt/py"
)

// The forms of YAML 1.1's types, as PyYAML recognises them.
var (
	intForm = regexp.MustCompile(`^[-+]?(0b[01_]+|0[0-7_]+|0|[1-9][\d_]*(:[0-5]?\d)*|0x[[:xdigit:]_]+)$`)

	floatForm = regexp.MustCompile(`^(([-+]?\d[\d_]*\.|\.\d)[\d_]*([eE][-+]\d+)?|[-+]?\d[\d_]*(:[0-5]?\d)+\.[\d_]*` +
		`|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$`)

	dateForm = regexp.MustCompile(`^\d{4}-(\d\d-\d\d|\d\d?-\d\d?([Tt]|[ \t]+)\d\d?:\d\d:\d\d(\.\d*)?([ \t]*(Z|[-+]\d\d?(:\d\d)?))?)$`)
)

// resolve returns the value of an unquoted scalar.
func resolve(s string) py.Value {
	switch s {
	case "", "~", "null", "Null", "NULL":
		return nil
	case "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return true
	case "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return false
	}
	switch {
	case s[0] > '9':
	case intForm.MatchString(s):
		return resolveInt(s)
	case floatForm.MatchString(s):
		return resolveFloat(s)
	}
	return s
}

func resolveInt(text string) py.Value {
	s := text
	if !strings.HasPrefix(s, "0b") && !strings.HasPrefix(s, "0x") {
		// Salt drops leading zeros to keep file modes decimal; after a sign they still mean octal.
		if s = strings.TrimLeft(s, "0"); s == "" {
			return 0
		}
	}
	digits, base := strings.TrimLeft(strings.ReplaceAll(s, "_", ""), "+-"), 10
	switch {
	case strings.HasPrefix(digits, "0b"):
		base = 2
	case strings.HasPrefix(digits, "0x"):
		base = 16
	case strings.HasPrefix(digits, "0"):
		base = 8
	}
	n := py.Value(0)
	for part := range strings.SplitSeq(digits, ":") {
		place, ok := py.ParseInt(part, base)
		if !ok {
			py.Raise("Salt's YAML cannot read the number %.40s; put it in quotes", text)
		}
		n = py.Binary("+", py.Binary("*", n, 60), place)
	}
	if s[0] == '-' {
		return py.Negate(n)
	}
	return n
}

func resolveFloat(s string) float64 {
	digits := strings.ToLower(strings.TrimLeft(strings.ReplaceAll(s, "_", ""), "+-"))
	sum, unit := 0.0, 1.0
	switch digits {
	case ".nan":
		return math.NaN()
	case ".inf":
		digits = "inf"
	}
	for _, part := range slices.Backward(strings.Split(digits, ":")) {
		place, _ := py.ParseFloat(part) // floatForm has checked it
		sum, unit = sum+float64(place*unit), unit*60
	}
	if s[0] == '-' {
		return -sum
	}
	return sum
}

// readsAsString reports whether s, unquoted, has the form of no other type.
func readsAsString(s string) bool {
	if s == "=" || s == "<<" || intForm.MatchString(s) || dateForm.MatchString(s) {
		return false
	}
	_, ok := resolve(s).(string)
	return ok
}
