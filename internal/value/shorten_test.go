package value

import "testing"

func TestShortenCutsBetweenCharacters(t *testing.T) {
	const limit = 4
	for text, want := range map[string]string{
		"":      "",
		"abcd":  "abcd",
		"abcde": "abcd…",
		"abcé":  "abc…",
		"abéd":  "abé…",
		"a😀":    "a…",
	} {
		got := Shorten(text, limit)
		if got != want {
			t.Errorf("%q becomes %q, want %q", text, got, want)
		}
		if again := Shorten(got, limit); again != got {
			t.Errorf("%q becomes %q when it is shortened again", got, again)
		}
	}
}
