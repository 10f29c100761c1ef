// Package charset turns the body of an HTTP message into UTF-8.
package charset

import (
	"fmt"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ToUTF8 goes by a byte order mark, or else by the declared charset, which may
// be empty. It leaves bytes that should be UTF-8, and are not, as they are.
func ToUTF8(raw []byte, declared string) ([]byte, error) {
	decoder := transform.Transformer(transform.Nop)
	if declared != "" {
		enc, err := htmlindex.Get(declared)
		if err != nil {
			return nil, fmt.Errorf("unknown charset %.40q; send UTF-8", declared)
		}
		if enc != unicode.UTF8 { // its decoder would hide bad bytes
			decoder = enc.NewDecoder()
		}
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(decoder), raw)
	return text, err
}
