package value

import (
	"fmt"
	"strings"
)

// Trim encodes v in at most limit bytes. If it does not fit, its biggest
// values give way to notes that say how much was left out.
func Trim(v any, limit int) ([]byte, error) {
	for room := limit; ; room /= 4 {
		text, err := Encode(v)
		if err != nil || len(text) <= limit {
			return text, err
		}
		if room < 64 {
			return Encode(Map{{"trimmed", fmt.Sprintf("[%d bytes trimmed]", len(text))}})
		}
		v = shorten(v, room/2)
	}
}

// shorten cuts strings to room bytes, and collections to a length in proportion.
func shorten(v any, room int) any {
	most := max(room/8, 16)
	switch v := v.(type) {
	case string:
		if len(v) > room {
			return strings.ToValidUTF8(v[:room], "") + fmt.Sprintf("[%d bytes trimmed]", len(v)-room)
		}
	case []any:
		var out []any
		for _, item := range v[:min(len(v), most)] {
			out = append(out, shorten(item, room))
		}
		if len(v) > most {
			out = append(out, fmt.Sprintf("[%d items trimmed]", len(v)-most))
		}
		return out
	case map[string]any:
		out := make(map[string]any, len(v))
		for k, item := range v {
			out[k] = shorten(item, room)
		}
		return out
	case Map:
		var out Map
		for _, p := range v[:min(len(v), most)] {
			out = append(out, Pair{p.Key, shorten(p.Value, room)})
		}
		if len(v) > most {
			out = append(out, Pair{"trimmed", fmt.Sprintf("[%d keys trimmed]", len(v)-most)})
		}
		return out
	}
	return v
}
