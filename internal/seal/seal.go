// Package seal signs what a browser is given to keep, so that any instance can
// trust it when it comes back. A sealed text can be read by anyone, and changed by nobody.
package seal

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"strings"
)

var encoding = base64.RawURLEncoding

// A Key signs for one purpose.
type Key [sha256.Size]byte

// NewKey derives a key from secrets. It changes when any of them does.
func NewKey(purpose string, secrets ...string) Key {
	text, _ := json.Marshal(append([]string{purpose}, secrets...)) // strings always encode
	return sha256.Sum256(text)
}

// Seal returns content with a signature. Content must encode as JSON.
func Seal[T any](key Key, content T) string {
	text, _ := json.Marshal(content)
	return key.sign(encoding.EncodeToString(text))
}

// Open returns the content of a text that was sealed with key.
func Open[T any](key Key, sealed string) (content T, isGenuine bool) {
	payload, _, _ := strings.Cut(sealed, ".")
	if !hmac.Equal([]byte(sealed), []byte(key.sign(payload))) {
		return content, false
	}
	return Peek[T](sealed), true
}

// Peek returns what a sealed text claims, which is good only for choosing the key.
func Peek[T any](sealed string) (content T) {
	payload, _, _ := strings.Cut(sealed, ".")
	text, _ := encoding.DecodeString(payload)
	_ = json.Unmarshal(text, &content) // what does not parse claims nothing
	return content
}

func (k Key) sign(payload string) string {
	mac := hmac.New(sha256.New, k[:])
	mac.Write([]byte(payload))
	return payload + "." + encoding.EncodeToString(mac.Sum(nil))
}
