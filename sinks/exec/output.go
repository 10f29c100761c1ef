package exec

import (
	"fmt"
	"strings"

	"github.com/natron/natron/internal/mask"
)

// keep is how much is kept of each end of a stream.
const keep = 128 << 10

// An output holds the start and the end of a stream, where a failure's cause usually is.
type output struct {
	head, tail []byte
	total      int64
}

func (o *output) Write(p []byte) (int, error) {
	o.total += int64(len(p))
	n := min(len(p), keep-len(o.head))
	o.head, o.tail = append(o.head, p[:n]...), append(o.tail, p[n:]...)
	if len(o.tail) > 2*keep {
		o.tail = append(o.tail[:0], o.tail[len(o.tail)-keep:]...)
	}
	return len(p), nil
}

func (o *output) String() string {
	note, tail := "", o.tail[max(len(o.tail)-keep, 0):]
	if over := o.total - 2*keep; over > 0 {
		note = fmt.Sprintf("\n[%d bytes left out; the limit is %d KiB]\n", over, 2*keep>>10)
	}
	return strings.ToValidUTF8(string(o.head)+note+string(tail), "\uFFFD")
}

// lastWords gives the end of the stream as one short line, for an error.
func (o *output) lastWords() string {
	const most = 300
	text := strings.Join(strings.Fields(mask.Text(o.String())), " ")
	if len(text) <= most {
		return text
	}
	text = text[len(text)-most:]
	if _, rest, ok := strings.Cut(text, " "); ok {
		text = rest // part of a secret would not be recognised and scrubbed
	}
	return "…" + strings.ToValidUTF8(text, "")
}
