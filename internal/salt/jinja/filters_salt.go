package jinja

import (
	"crypto/sha1"
	"fmt"
	"math/big"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/natron/natron/internal/salt/py"
)

var saltFilters = merged(serializers, setFilters, map[string]filter{
	"skip":          plain(func(py.Value) *py.Text { return py.Literal("") }),
	"to_bool":       plain(toBool),
	"to_num":        plain(toNumber),
	"str_to_num":    plain(toNumber),
	"is_list":       ofType("list"),
	"is_iter":       plain(isIter),
	"quote":         plain(shellQuote),
	"uuid":          plain(uuid),
	"md5":           plain(func(v py.Value) string { return digest("md5", v) }),
	"sha1":          plain(func(v py.Value) string { return digest("sha1", v) }),
	"sha256":        plain(func(v py.Value) string { return digest("sha256", v) }),
	"sha512":        plain(func(v py.Value) string { return digest("sha512", v) }),
	"base64_encode": fixed("", base64Encode),
	"base64_decode": fixed("", base64Decode),
	"hmac":          fixed("shared_secret challenge_hmac", hmacSignature),
	"hmac_compute":  fixed("shared_secret", hmacCompute),
	"traverse":      fixed("key default delimiter", traverse, nil, ":"),
	"strftime":      fixed("format", strftime, "%Y-%m-%d"),
	"date_format":   fixed("format", strftime, "%Y-%m-%d"),
	"path_join":     pathJoin,
	"regex_escape":  plain(func(v py.Value) string { return regexpSigns.ReplaceAllString(py.MustString(v), `\$0`) }),
	"regex_search":  fixed("rgx ignorecase multiline", func(p []py.Value) py.Value { groups, _ := search(p); return groups }, false, false),
	"regex_match": fixed("rgx ignorecase multiline", func(p []py.Value) py.Value {
		if groups, start := search(p); start == 0 {
			return groups
		}
		return nil
	}, false, false),
	"regex_replace": fixed("rgx val ignorecase multiline", func(p []py.Value) py.Value {
		return compileRegexp(p[1], p[3:]).Sub(py.MustString(p[2]), py.MustString(p[0]))
	}, false, false),
	"contains_whitespace": plain(func(v py.Value) bool {
		return slices.ContainsFunc(py.Items(v), func(c py.Value) bool { return py.Truth(method(py.MustString(c), "isspace")) })
	}),
	"substring_in_list": fixed("list_to_search", func(p []py.Value) py.Value {
		return slices.ContainsFunc(py.Items(p[1]), func(item py.Value) bool { return py.Contains(item, p[0]) })
	}),
	"sequence": plain(func(v py.Value) py.Value {
		if _, ok := py.Sequence(v); ok || py.TypeName(v) == "dict" {
			return v
		}
		return py.NewList(v)
	}),
	"sorted_ignorecase": plain(func(v py.Value) *py.List {
		items := py.Items(v)
		py.Sort(items, func(item py.Value) py.Value { return py.Lower(py.MustString(item)) }, 1)
		return py.NewList(items...)
	}),
})

var (
	regexpSigns = regexp.MustCompile(`[()\[\]{}?*+\-|^$\\.&~# \t-\r]`)
	shellSafe   = regexp.MustCompile(`^[\w@%+=:,./-]+$`)
)

// compileRegexp takes the ignorecase and multiline arguments as flags.
func compileRegexp(pattern py.Value, flags []py.Value) *py.Regexp {
	letters := ""
	if py.Truth(flags[0]) {
		letters = "i"
	}
	if py.Truth(flags[1]) {
		letters += "m"
	}
	return py.CompileRegexp(py.MustString(pattern), letters)
}

func search(p []py.Value) (groups py.Value, start int) {
	re := compileRegexp(p[1], p[2:])
	needGroups(re)
	all, start := re.Search(py.MustString(p[0]))
	if all == nil {
		return nil, start
	}
	return all[1:], start
}

// needGroups gives up on a pattern with no group. Its match is an empty tuple,
// and so false, in Salt 3006, and holds the matched text in later releases.
func needGroups(re *py.Regexp) {
	if re.Groups() == 0 {
		py.Unsupported("regex_match or regex_search with no group, whose result depends on Salt's version")
	}
}

func toBool(v py.Value) bool {
	switch v.(type) {
	case string, *py.Text:
		return slices.Contains([]string{"yes", "1", "true"}, py.Lower(py.Str(v)))
	case bool, int, *big.Int:
		return py.Compare(v, 0) > 0
	case *py.List, *py.Dict:
		return py.Truth(v)
	case *py.View:
		py.Unsupported("to_bool of a %s", py.TypeName(v))
	}
	return false
}

func toNumber(v py.Value) py.Value {
	s, ok := py.AsString(v)
	if !ok {
		return toInt([]py.Value{py.Negate(py.Negate(v)), v, 10})
	}
	if n, ok := py.ParseInt(s, 10); ok {
		return n
	}
	return toFloat([]py.Value{s, v})
}

func isIter(v py.Value) bool { return py.TypeName(v) != "str" && py.Iterable(v) }

func shellQuote(v py.Value) string {
	if !py.Truth(v) {
		return "''"
	}
	s := py.MustString(v)
	if shellSafe.MatchString(s) {
		return s
	}
	return "'" + py.Replace(s, "'", `'"'"'`, -1) + "'"
}

// uuid is version 5, in Salt's own name space.
func uuid(v py.Value) string {
	id := sha1.Sum([]byte("\x91\x63\x3e\xbf\x1c\x86\x5e\x33\x93\x5a\x28\x06\x1f\x4b\x48\x0e" + py.MustString(v)))
	id[6], id[8] = id[6]&0x0f|0x50, id[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16])
}

func pathJoin(_ *renderer, v py.Value, a py.Args) py.Value {
	if a.Named.Len() > 0 || strings.HasPrefix(py.MustString(v), "//") {
		py.Unsupported("path_join with keywords or two leading slashes")
	}
	parts := []string{path.Clean(py.Str(v))}
	for _, part := range a.Pos {
		parts = append(parts, path.Clean(py.MustString(part)))
	}
	return path.Join(parts...)
}

func traverse(p []py.Value) py.Value {
	v, keys := p[0], p[1]
	if _, ok := py.AsString(keys); ok {
		keys = method(keys, "split", p[3])
	} else if _, ok := py.AsInt(keys); ok {
		keys = py.Tuple{keys}
	}
	for key := range py.Each(keys) {
		next, ok := traverseOne(v, key)
		if !ok {
			return p[2]
		}
		v = next
	}
	return v
}

func traverseOne(v, key py.Value) (py.Value, bool) {
	if list, ok := v.(*py.List); ok {
		if _, index := py.AsInt(key); !index {
			if n, ok := py.ParseInt(py.MustString(key), 10); ok {
				key = n
			}
		}
		for _, item := range list.Items {
			if d, ok := item.(*py.Dict); ok {
				if found, ok := d.Get(key); ok {
					return found, true
				}
			}
		}
	}
	found, ok := py.Item(v, key)
	d, isDict := v.(*py.Dict)
	if _, index := py.AsInt(key); !ok && index && !isDict && py.TypeName(v) != "list" && py.Iterable(v) {
		py.Raise("the %s has no item %s", py.TypeName(v), py.Str(key))
	}
	notText := func(k py.Value) bool { return py.TypeName(k) != "str" }
	if !ok && isDict && (slices.ContainsFunc(py.Items(d), notText) || strings.ContainsAny(py.Str(key), `"' #`)) {
		py.Unsupported("traverse with keys that are not plain text")
	}
	return found, ok
}
