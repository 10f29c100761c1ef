package config

import (
	"cmp"
	"net"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/natron/natron/internal/lang/yamlfile"
)

// A parser reads one sort of value, and says how that is written. It records a
// mistake at the node, and gives the zero value, or a default, for one that is absent.
type parser[T any] struct {
	shape Shape
	parse func(node) T
}

// zeroMeans documents a default that is left to whoever uses the value.
func (p parser[T]) zeroMeans(written any) parser[T] {
	p.shape.Default = written
	return p
}

var (
	text     = parser[string]{shape: Shape{Form: FormText}, parse: node.Text}
	path     = parser[string]{shape: Shape{Form: FormText}, parse: parsePath}
	address  = parser[string]{shape: Shape{Form: FormAddress}, parse: parseAddress}
	boolean  = parser[bool]{shape: Shape{Form: FormBool}, parse: node.Bool}
	count    = parser[int]{shape: Shape{Form: FormCount}, parse: node.Count}
	duration = parser[time.Duration]{shape: Shape{Form: FormDuration}, parse: node.Duration}
	size     = parser[int64]{shape: Shape{Form: FormSize}, parse: parseSize}
	mapping  = parser[map[string]any]{shape: Shape{Form: FormMapping}, parse: parseMapping}
	webURL   = urlWith("http", "https")
	natsURL  = urlWith("nats", "tls", "ws", "wss")
)

var reactorOptions = parser[[]yamlfile.Node]{shape: Shape{Form: FormReactorOptions}, parse: node.Items}

// oneOf leaves it to the check of an endpoint to refuse other words.
func oneOf(choices ...string) parser[string] {
	return parser[string]{shape: Shape{Form: FormChoice, Choices: choices}, parse: node.Text}
}

func oneOrMany[T any](item parser[T]) parser[[]T] {
	parse := func(n node) []T {
		var items []T
		for _, value := range n.OneOrMany() {
			items = append(items, item.parse(node{Node: value, config: n.config, key: n.key}))
		}
		return items
	}
	return parser[[]T]{shape: Shape{Form: FormOneOrMany, Item: &item.shape}, parse: parse}
}

func named[T any](item parser[T]) parser[map[string]T] {
	parse := func(n node) map[string]T {
		items := map[string]T{}
		for name, value := range n.Pairs() {
			child := n.child(name.Text(), value)
			child.name = name
			n.config.positions[child.key] = name.Pos()
			items[name.Text()] = item.parse(child)
		}
		return items
	}
	return parser[map[string]T]{shape: Shape{Form: FormNamed, Item: &item.shape}, parse: parse}
}

func parseMapping(n node) map[string]any {
	values := map[string]any{}
	for name, value := range n.Pairs() {
		values[name.Text()] = value.Value()
	}
	return values
}

func parsePath(n node) string {
	written := n.Text()
	if strings.HasPrefix(written, "~") {
		n.Errorf("~ is not expanded: write the full path")
	}
	if written == "" || filepath.IsAbs(written) {
		return written
	}
	return filepath.Join(n.config.Dir, written)
}

func pathOr(fallback string) parser[string] {
	p := path.zeroMeans(fallback)
	p.parse = func(n node) string {
		return cmp.Or(parsePath(n), filepath.Join(n.config.Dir, fallback))
	}
	return p
}

// existingPathsOr reads paths that must exist. If the key is absent, it gives
// fallback where that exists.
func existingPathsOr(fallback string) parser[[]string] {
	written := oneOrMany(parser[string]{shape: path.shape, parse: parseExistingPath})
	p := written.zeroMeans(fallback)
	p.parse = func(n node) []string {
		resolved := filepath.Join(n.config.Dir, fallback)
		if !n.Present() && exists(resolved) {
			return []string{resolved}
		}
		return slices.DeleteFunc(written.parse(n), func(path string) bool { return path == "" }) // those are reported
	}
	return p
}

func parseExistingPath(n node) string {
	resolved := parsePath(n)
	if resolved != "" && !exists(resolved) {
		n.Errorf("there is no file or folder %s", resolved)
		return ""
	}
	return resolved
}

func parseAddress(n node) string {
	written := n.Text()
	if written != "" && !isAddress(written) {
		n.Want("an address and a port, such as 127.0.0.1:4590")
	}
	return written
}

func isAddress(written string) bool {
	_, port, err := net.SplitHostPort(written)
	if err != nil {
		return false
	}
	_, err = strconv.ParseUint(port, 10, 16)
	return err == nil
}

func booleanOr(fallback bool) parser[bool] {
	p := boolean.zeroMeans(fallback)
	p.parse = func(n node) bool {
		if !n.Present() {
			return fallback
		}
		return n.Bool()
	}
	return p
}

func addressOr(fallback string) parser[string] {
	p := address.zeroMeans(fallback)
	p.parse = func(n node) string { return cmp.Or(parseAddress(n), fallback) }
	return p
}

// urlWith reads a URL with one of schemes, of which the first is the usual one.
func urlWith(schemes ...string) parser[string] {
	parse := func(n node) string {
		written := n.Text()
		parsed, err := url.Parse(written)
		fits := err == nil && parsed.Host != "" && slices.Contains(schemes, parsed.Scheme)
		if written != "" && !fits {
			n.Errorf("want a URL that starts with %s://", schemes[0]) // it may hold a password, so it is not shown
		}
		return written
	}
	return parser[string]{shape: text.shape, parse: parse}
}

const (
	minSize = 64 << 10
	maxSize = 1 << 55
)

var (
	sizePattern = regexp.MustCompile(`^(?i)(\d{1,15}(?:\.\d+)?) ?([kmgt]?)(?:i?b)?$`)
	// KB and KiB are both 1024, as in NATS's own config.
	sizeUnits = map[string]float64{"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}
)

func parseSize(n node) int64 {
	if !n.Present() {
		return 0
	}
	var bytes float64
	if match := sizePattern.FindStringSubmatch(n.Text()); match != nil {
		number, _ := strconv.ParseFloat(match[1], 64) // the pattern has checked it
		bytes = number * sizeUnits[strings.ToLower(match[2])]
	}
	if bytes < minSize || bytes > maxSize {
		n.Want("a size from 64KiB up, such as 500MiB or 10GiB")
		return 0
	}
	return int64(bytes)
}
