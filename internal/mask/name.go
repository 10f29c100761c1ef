package mask

import (
	"slices"
	"strings"
	"unicode"
)

// nameStems has a piece of every sensitive name.
var nameStems = []string{"pass", "pw", "psk", "secret", "token", "cred", "auth", "cookie", "key", "priv"}

var (
	// plainWords make a name sensitive wherever they stand in it.
	plainWords = []string{
		"password", "passwd", "passphrase", "passcode", "secret", "token", "credential", "authorization", "cookie",
	}
	// abbreviations do so as its last word, or before one of variants.
	abbreviations = []string{"priv", "psk", "creds", "masterauth"}
	variants      = []string{"hash", "phrase", "word", "code", "old", "new", "plain", "enc", "value"}
	// endings are abbreviations that may be run together with a word, as in rootpw.
	endings       = []string{"pass", "pwd", "pw"}
	ordinaryWords = []string{
		"bypass", "compass", "encompass", "surpass", "trespass", "overpass", "underpass",
		"lowpass", "highpass", "bandpass", "multipass", "askpass",
	}
	// lookalikes hold one of plainWords by chance.
	lookalikes = strings.NewReplacer("secretary", " ", "secretaries", " ", "secretariat", " ", "tokenizer", " ")
	// quantities, before the last word "tokens", make it a count.
	quantities = []string{"max", "min", "num", "total", "prompt", "completion"}
	// secretKeys are the kinds of key that are not public.
	secretKeys = []string{
		"api", "access", "private", "priv", "encryption", "signing", "license", "auth", "account", "shared", "session", "unseal",
	}
	// descriptions, as a last word, say something of a credential without being one.
	descriptions = []string{
		"type", "kind", "name", "ttl", "lifetime", "timeout", "expiry", "expires", "age",
		"count", "length", "policy", "enabled", "required", "stdin", "channel",
	}
)

// IsSensitive reports whether a key, a variable or an option with this name holds a credential.
func IsSensitive(name string) bool {
	if !speaksOfCredential(name) {
		return false
	}
	words := wordsOf(name)
	last := len(words) - 1
	isCount := last > 0 && words[last] == "tokens" && slices.Contains(quantities, words[last-1])
	return !isCount && !slices.Contains(descriptions, words[last])
}

func speaksOfCredential(name string) bool {
	if !nameHints.in(name) {
		return false
	}
	lower := lookalikes.Replace(strings.ToLower(name))
	holds := func(word string) bool { return strings.Contains(lower, word) }
	if slices.ContainsFunc(plainWords, holds) {
		return true
	}
	joined := strings.ReplaceAll(strings.ReplaceAll(lower, "_", ""), "-", "")
	isKind := func(kind string) bool { return strings.Contains(joined, kind+"key") }
	if holds("key") && slices.ContainsFunc(secretKeys, isKind) {
		return true
	}
	isSeparator := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return slices.ContainsFunc(strings.FieldsFunc(name, isSeparator), endsInAbbreviation)
}

func endsInAbbreviation(name string) bool {
	words := wordsOf(name)
	if len(words) > 1 && slices.Contains(variants, words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	if len(words) == 0 {
		return false
	}
	last := words[len(words)-1]
	isOrdinary := slices.Contains(ordinaryWords, last) || strings.HasSuffix(name, "byPass") || strings.HasSuffix(name, "ByPass")
	endsIn := func(ending string) bool { return strings.HasSuffix(last, ending) }
	return !isOrdinary && (slices.Contains(abbreviations, last) || slices.ContainsFunc(endings, endsIn))
}

// wordsOf splits a name in snake, kebab or camel case. The words are in lower case, without digits.
func wordsOf(name string) []string {
	var words []string
	for run := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) }) {
		start := 0
		wasLower := false
		for i, r := range run {
			if wasLower && unicode.IsUpper(r) {
				words = append(words, strings.ToLower(run[start:i]))
				start = i
			}
			wasLower = unicode.IsLower(r)
		}
		words = append(words, strings.ToLower(run[start:]))
	}
	return words
}

// maxName is the length past which a value is not taken for a name.
const maxName = 200

// namesCredential reports whether a value is a sensitive name, and not a sentence that has one.
func namesCredential(v any) bool {
	name, _ := v.(string)
	return len(name) <= maxName && !strings.ContainsAny(name, " \n=") && IsSensitive(name)
}

// fillers may stand where a credential does, without being one.
var fillers = []string{"bearer", "basic", "token", "true", "false", "yes", "no"}

// IsFiller reports whether text has no more than punctuation and a word such as Bearer.
func IsFiller(text string) bool {
	word := strings.TrimFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return word == "" || slices.Contains(fillers, strings.ToLower(word))
}
