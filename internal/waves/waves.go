// Package waves reads the batch and max_failures of a rollout, and works out what
// they come to for a number of items.
package waves

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/natron/natron/internal/value"
)

// A share is a count, or a percentage of all items.
type share struct {
	amount    float64
	isPercent bool
}

// parseShare reads 3, "3" or "25%". It reports false for anything else.
func parseShare(v any) (share, bool) {
	text := strings.TrimSpace(fmt.Sprint(v))
	number, isPercent := strings.CutSuffix(text, "%")
	if !isPercent {
		count, err := strconv.ParseUint(text, 10, 31)
		return share{amount: float64(count)}, err == nil
	}
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	return share{amount: percent, isPercent: true}, err == nil && 0 <= percent && percent <= 100
}

// parts is what a percentage is worked out in, so that 7% of 100 is 7 and no more.
const parts = 1_000_000

// of returns the share of total, rounded down, and whether anything was left over.
func (s share) of(total int) (count int, hasRest bool) {
	if !s.isPercent {
		return int(s.amount), false
	}
	exact := int64(s.amount*parts/100+0.5) * int64(total)
	return int(exact / parts), exact%parts > 0
}

// A Batch is the sizes of a rollout's waves. The last size repeats, and the zero Batch goes one by one.
type Batch struct{ shares []share }

// CheckBatch is ParseBatch for a key as a rule has it, where nil is yet to be filled in.
func CheckBatch(v any) error {
	if sizes, _ := v.([]any); v == nil || slices.Contains(sizes, nil) {
		return nil
	}
	_, err := ParseBatch(v)
	return err
}

// ParseBatch reads a count, a percentage, or a list of them.
func ParseBatch(v any) (Batch, error) {
	list, isList := v.([]any)
	if !isList {
		list = []any{v}
	}
	if len(list) == 0 {
		return Batch{}, errors.New("batch: the list is empty")
	}
	var b Batch
	for _, item := range list {
		s, isShare := parseShare(item)
		if !isShare || s.amount == 0 {
			return Batch{}, fmt.Errorf("batch: want a count from 1 up, a percentage such as 25%%, or a list of them, not %s", show(item))
		}
		b.shares = append(b.shares, s)
	}
	return b, nil
}

// Sizes returns the sizes for total items. A percentage is rounded up.
func (b Batch) Sizes(total int) Sizes {
	if b.shares == nil {
		return Sizes{1}
	}
	sizes := make(Sizes, len(b.shares))
	for i, s := range b.shares {
		count, hasRest := s.of(total)
		if hasRest {
			count++
		}
		sizes[i] = max(count, 1)
	}
	return sizes
}

// Sizes are those of a Batch, as counts.
type Sizes []int

// Of returns the size of a wave, counted from 0.
func (s Sizes) Of(wave int) int { return s[min(wave, len(s)-1)] }

// A Limit is how many items of a rollout may fail. The zero Limit allows none.
type Limit struct{ share share }

// ParseLimit reads a count or a percentage.
func ParseLimit(v any) (Limit, error) {
	s, isShare := parseShare(v)
	if !isShare {
		return Limit{}, fmt.Errorf("max_failures: want a count from 0 up, or a percentage such as 10%%, not %s", show(v))
	}
	return Limit{share: s}, nil
}

// Of returns the limit for total items. A percentage is rounded down.
func (l Limit) Of(total int) int {
	count, _ := l.share.of(total)
	return count
}

func show(v any) string {
	text, _ := value.Encode(v) // event data always encodes
	return string(text)
}
