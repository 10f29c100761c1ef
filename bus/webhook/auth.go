package webhook

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// maxSkew is how far a signed timestamp may be from the clock.
const maxSkew = 5 * time.Minute

// An authenticator checks all that the headers can prove, so that a stranger's
// body is seldom read. The verifier that it returns checks the raw body.
type (
	authenticator func(*http.Request) (verifier, error)
	verifier      func(body []byte) error
)

func anyBody([]byte) error { return nil }

func unauthorized(format string, args ...any) error {
	return refuse(http.StatusUnauthorized, format, args...)
}

var errSignature = unauthorized("the signature does not match the body; check that the sender has the same secret")

// same compares in a time that tells nothing of the secret, not even its length.
func same(got, secret string) bool {
	gotSum := sha256.Sum256([]byte(got))
	secretSum := sha256.Sum256([]byte(secret))
	return hmac.Equal(gotSum[:], secretSum[:])
}

// noAuth still refuses a web page, which could otherwise reach a port on
// loopback through an operator's browser.
func noAuth(Endpoint) (authenticator, error) {
	origins := http.NewCrossOriginProtection()
	return func(r *http.Request) (verifier, error) {
		if origins.Check(r) != nil {
			return nil, unauthorized("a web page on another site may not post to an endpoint that has no secret")
		}
		return anyBody, nil
	}, nil
}

// token checks a secret that is sent as it is. what names it in messages.
func token(secret, what string, read func(*http.Request) string) authenticator {
	return func(r *http.Request) (verifier, error) {
		switch got := read(r); {
		case got == "":
			return nil, unauthorized("%s is missing", what)
		case !same(got, secret):
			return nil, unauthorized("%s is wrong", what)
		}
		return anyBody, nil
	}
}

func checkFitsHeader(secret string) error {
	if strings.TrimSpace(secret) != secret || strings.ContainsFunc(secret, unicode.IsControl) {
		return errors.New("the secret has a line break, or a space at one end, which a header cannot carry")
	}
	return nil
}

func bearerToken(e Endpoint) (authenticator, error) {
	return token(e.Secret, "the bearer token", readBearer), checkFitsHeader(e.Secret)
}

func readBearer(r *http.Request) string {
	kind, rest, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(kind, "Bearer") {
		return ""
	}
	return strings.TrimSpace(rest)
}

func basicAuth(e Endpoint) (authenticator, error) {
	want := e.Secret
	switch {
	case strings.Contains(e.User, ":"):
		return nil, errors.New("user cannot hold a colon")
	case e.User != "":
		want = e.User + ":" + e.Secret
	case !strings.Contains(e.Secret, ":"):
		return nil, errors.New("the scheme basic needs a user")
	}
	return token(want, "the user or password", readBasic), nil
}

func readBasic(r *http.Request) string {
	user, password, isSent := r.BasicAuth()
	if !isSent {
		return ""
	}
	return user + ":" + password
}

var (
	algorithms       = map[string]func() hash.Hash{"sha1": sha1.New, "sha256": sha256.New, "sha512": sha512.New}
	encodings        = map[string]func(string) ([]byte, error){"hex": hex.DecodeString, "base64": decodeBase64}
	signatureHeaders = []string{"X-Signature", "X-Signature-256", "X-Hub-Signature-256"}
	headerSyntax     = regexp.MustCompile(`^[\w.-]*$`)
)

// decodeBase64 reads either alphabet, padded or not.
func decodeBase64(s string) ([]byte, error) {
	unpadded := strings.TrimRight(s, "=")
	standard := strings.NewReplacer("-", "+", "_", "/").Replace(unpadded)
	return base64.RawStdEncoding.DecodeString(standard)
}

// hmacPreset is the scheme hmac with a sender's own settings.
func hmacPreset(preset Endpoint) func(Endpoint) (authenticator, error) {
	return func(e Endpoint) (authenticator, error) {
		settings := preset
		settings.Secret = e.Secret
		return hmacSignature(settings)
	}
}

func hmacSignature(e Endpoint) (authenticator, error) {
	algorithm := cmp.Or(e.Algorithm, "sha256")
	encoding := cmp.Or(e.Encoding, "hex")
	newHash := algorithms[algorithm]
	decode := encodings[encoding]
	headers := signatureHeaders
	switch {
	case newHash == nil:
		return nil, fmt.Errorf("unknown algorithm %q; use one of %s", algorithm, names(algorithms))
	case decode == nil:
		return nil, fmt.Errorf("unknown encoding %q; use one of %s", encoding, names(encodings))
	case !headerSyntax.MatchString(e.Header):
		return nil, fmt.Errorf("header %q is not the name of a header", e.Header)
	case e.Header != "":
		headers = []string{e.Header}
	}
	return func(r *http.Request) (verifier, error) {
		sent := firstHeader(r.Header, headers)
		if sent == "" {
			return nil, unauthorized("%s is missing; give the sender the secret", headers[0])
		}
		text, prefixed := strings.CutPrefix(sent, cmp.Or(e.Prefix, algorithm+"="))
		signature, err := decode(text)
		lacksPrefix := e.Prefix != "" && !prefixed
		if err != nil || len(signature) != newHash().Size() || lacksPrefix {
			return nil, unauthorized("the signature must be %s<HMAC-%s in %s>", e.Prefix, strings.ToUpper(algorithm), encoding)
		}
		return func(body []byte) error {
			mac := hmac.New(newHash, []byte(e.Secret))
			mac.Write(body)
			if !hmac.Equal(signature, mac.Sum(nil)) {
				return errSignature
			}
			return nil
		}, nil
	}, nil
}

// standardPrefix starts a secret of Standard Webhooks.
const standardPrefix = "whsec_"

// standardHeaders gives a header of Standard Webhooks, and Svix's name for it.
func standardHeaders(name string) []string { return []string{"Webhook-" + name, "Svix-" + name} }

func standardSignature(e Endpoint) (authenticator, error) {
	key, err := decodeBase64(strings.TrimPrefix(e.Secret, standardPrefix))
	if err != nil || len(key) == 0 {
		return nil, errors.New("the secret of the scheme standard must be whsec_ and then base64, as the sender shows it")
	}
	return func(r *http.Request) (verifier, error) {
		id := firstHeader(r.Header, standardHeaders("Id"))
		timestamp := firstHeader(r.Header, standardHeaders("Timestamp"))
		signatures := firstHeader(r.Header, standardHeaders("Signature"))
		if id == "" || timestamp == "" || signatures == "" {
			return nil, unauthorized("webhook-id, webhook-timestamp or webhook-signature is missing")
		}
		if !isRecent(timestamp) {
			return nil, staleError("webhook-timestamp")
		}
		return func(body []byte) error {
			mac := hmac.New(sha256.New, key)
			mac.Write([]byte(id + "." + timestamp + "."))
			mac.Write(body)
			if !listsSignature(signatures, mac.Sum(nil)) {
				return errSignature
			}
			return nil
		}, nil
	}, nil
}

func staleError(header string) error {
	return unauthorized("%s is not a Unix time within 5 minutes of now; check both clocks", header)
}

// isRecent reports whether timestamp is a Unix time within maxSkew of now.
func isRecent(timestamp string) bool {
	seconds, err := strconv.ParseInt(timestamp, 10, 64)
	if err != nil {
		return false
	}
	now := time.Now().Unix()
	skew := int64(maxSkew.Seconds())
	return now-skew <= seconds && seconds <= now+skew
}

// listsSignature reports whether want is among signatures. There are several while
// the sender rotates its secret.
func listsSignature(signatures string, want []byte) bool {
	for signature := range strings.FieldsSeq(signatures) {
		version, text, _ := strings.Cut(signature, ",")
		got, err := decodeBase64(text)
		if err == nil && version == "v1" && hmac.Equal(got, want) {
			return true
		}
	}
	return false
}
