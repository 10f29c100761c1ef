package jinja

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"strings"
	"unicode/utf8"

	"github.com/natron/natron/internal/salt/py"
)

// saltModules is the variable salt, or one module of it.
type saltModules struct {
	r      *renderer
	module string // with its dot
}

func (s saltModules) Attr(name string) (py.Value, bool) {
	name = s.module + name
	if !strings.Contains(name, ".") {
		return saltModules{s.r, name + "."}, true
	}
	f := lookupSalt(name)
	return py.Func(func(a py.Args) py.Value { return f(s.r, a) }), true
}

// lookupSalt returns one of the Salt functions whose result depends on their
// arguments alone. environ.get is not one: the environment is the master's.
func lookupSalt(name string) func(*renderer, py.Args) py.Value {
	pure := func(params string, f func(p []py.Value) py.Value, defaults ...py.Value) func(*renderer, py.Args) py.Value {
		return func(_ *renderer, a py.Args) py.Value { return f(a.Bind(params, defaults...)) }
	}
	switch name {
	case "log.debug", "log.info", "log.warning", "log.error", "log.critical":
		return func(r *renderer, a py.Args) py.Value {
			message := a.Bind("message")[0]
			// Python's logging swallows a message that cannot be printed.
			_ = py.Try(func() {
				if text := py.Str(message); r.env.Log != nil {
					r.env.Log(strings.TrimPrefix(name, "log."), text)
				}
			})
			return true
		}
	case "pillar.get":
		return pure("key default", func(p []py.Value) py.Value { py.MustString(p[0]); return p[1] }, py.Literal(""))
	case "hashutil.md5_digest", "hashutil.sha256_digest", "hashutil.sha512_digest":
		algorithm := strings.TrimSuffix(strings.TrimPrefix(name, "hashutil."), "_digest")
		return pure("instr", func(p []py.Value) py.Value { return digest(algorithm, p[0]) })
	case "hashutil.base64_b64encode":
		return pure("instr", base64Encode)
	case "hashutil.base64_b64decode":
		return pure("instr", base64Decode)
	case "hashutil.hmac_signature":
		return pure("string shared_secret challenge_hmac", hmacSignature)
	case "hashutil.hmac_compute":
		return pure("string shared_secret", hmacCompute)
	case "hashutil.github_signature":
		return pure("string shared_secret challenge_hmac", githubSignature)
	}
	py.Unsupported("salt['%s']", name)
	return nil
}

var hashes = map[string]func() hash.Hash{
	"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
}

func sum(h hash.Hash, text py.Value) []byte {
	h.Write([]byte(py.MustString(text)))
	return h.Sum(nil)
}

func digest(algorithm string, text py.Value) string {
	return hex.EncodeToString(sum(hashes[algorithm](), text))
}

func sign(algorithm string, p []py.Value) []byte {
	return sum(hmac.New(hashes[algorithm], []byte(py.MustString(p[1]))), p[0])
}

func hmacCompute(p []py.Value) py.Value { return hex.EncodeToString(sign("sha256", p)) }

func hmacSignature(p []py.Value) py.Value {
	return hmac.Equal(base64.StdEncoding.AppendEncode(nil, sign("sha256", p)), []byte(py.MustString(p[2])))
}

func githubSignature(p []py.Value) py.Value {
	algorithm, challenge, ok := strings.Cut(py.MustString(p[2]), "=")
	if !ok || hashes[algorithm] == nil {
		py.Raise("the signature does not begin with sha1=, sha256= or the like")
	}
	return hmac.Equal(hex.AppendEncode(nil, sign(algorithm, p)), []byte(challenge))
}

func base64Encode(p []py.Value) py.Value {
	return base64.StdEncoding.EncodeToString([]byte(py.MustString(p[0])))
}

func base64Decode(p []py.Value) py.Value {
	text, err := base64.StdEncoding.DecodeString(py.MustString(p[0]))
	if err != nil || !utf8.Valid(text) {
		py.Unsupported("base64 that is malformed or does not hold text")
	}
	return string(text)
}
