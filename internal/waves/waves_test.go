package waves_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/natron/natron/internal/waves"
)

func TestSizes(t *testing.T) {
	for _, test := range []struct {
		batch any
		total int
		want  []int // of the first four waves
	}{
		{1, 10, []int{1, 1, 1, 1}},
		{"3", 10, []int{3, 3, 3, 3}},
		{"25%", 10, []int{3, 3, 3, 3}},
		{"0.1%", 10, []int{1, 1, 1, 1}},
		{"50%", 0, []int{1, 1, 1, 1}},
		{[]any{1, "10%", " 50 % "}, 2000, []int{1, 200, 1000, 1000}},
	} {
		batch, err := waves.ParseBatch(test.batch)
		if err != nil {
			t.Fatal(err)
		}
		sizes := batch.Sizes(test.total)
		got := []int{sizes.Of(0), sizes.Of(1), sizes.Of(2), sizes.Of(3)}
		if !slices.Equal(got, test.want) {
			t.Errorf("%v of %d: got %v, want %v", test.batch, test.total, got, test.want)
		}
	}
}

func TestWholePercentagesRoundExactly(t *testing.T) {
	for percent := 1; percent <= 100; percent++ {
		text := fmt.Sprintf("%d%%", percent)
		batch, _ := waves.ParseBatch(text)
		limit, _ := waves.ParseLimit(text)
		for total := 1; total <= 300; total++ {
			if got, want := batch.Sizes(total).Of(0), (percent*total+99)/100; got != want {
				t.Fatalf("a batch of %s of %d is %d, want %d", text, total, got, want)
			}
			if got, want := limit.Of(total), percent*total/100; got != want {
				t.Fatalf("a limit of %s of %d is %d, want %d", text, total, got, want)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, v := range []any{0, -1, "0%", "101%", "NaN%", "half", 1.5, true, nil, []any{}, []any{1, []any{2}}} {
		if _, err := waves.ParseBatch(v); err == nil || !strings.HasPrefix(err.Error(), "batch: ") {
			t.Errorf("batch %v: got error %v", v, err)
		}
	}
	for _, v := range []any{-1, "101%", "some", []any{1}, nil} {
		if _, err := waves.ParseLimit(v); err == nil || !strings.HasPrefix(err.Error(), "max_failures: ") {
			t.Errorf("max_failures %v: got error %v", v, err)
		}
	}
}
