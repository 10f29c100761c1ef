// Package noise makes data for tests that fill a store.
package noise

import (
	"crypto/rand"
	"encoding/base64"
)

// Text returns size bytes of text that compression shortens by a quarter at most.
func Text(size int) string {
	random := make([]byte, size)
	rand.Read(random)
	return base64.RawURLEncoding.EncodeToString(random)[:size]
}
