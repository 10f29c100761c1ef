package config

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/diagnostic"
)

// A Secret is a string, {env: NAME} or {file: PATH}. It is read only by the
// commands that need it.
type Secret struct {
	literal, env, file string
	at                 diagnostic.Pos
}

// String identifies the secret, wherever in the file it stands, without giving it away.
func (s Secret) String() string { return event.DeriveID(s.literal, s.env, s.file) }

// IsSet reports whether the config gives the secret.
func (s Secret) IsSet() bool { return s != Secret{} }

// SecretIn returns the secret in a file that the config does not name.
func SecretIn(file string) Secret { return Secret{file: file} }

// File returns the path of the file that holds the secret, or "" if none does.
func (s Secret) File() string { return s.file }

var secret = parser[Secret]{
	shape: Shape{Form: FormSecret, Keys: new(Secret).keys()},
	parse: parseSecret,
}

func parseSecret(n node) Secret {
	if !n.Present() {
		return Secret{}
	}
	s := Secret{at: n.Pos()}
	if !n.IsMap() {
		n.WarnIfCut()
		s.literal = n.Text()
		if namesFile(n.config.Dir, s.literal) {
			n.Warnf("%s is the name of a file, and that name is taken for the secret itself: to read the file, write {file: PATH}", n.key)
		}
		return s
	}
	if sources := n.readKeys(s.keys()); len(sources) != 1 {
		n.Errorf("a secret is a string, {env: NAME} or {file: PATH}")
	}
	return s
}

func namesFile(dir, text string) bool {
	if !filepath.IsAbs(text) {
		text = filepath.Join(dir, text)
	}
	info, err := os.Stat(text)
	return err == nil && info.Mode().IsRegular()
}

// Read returns the secret's value, which is empty only if it is not set.
func (s Secret) Read() (string, error) {
	switch {
	case !s.IsSet():
		return "", nil
	case s.env != "":
		return s.nonEmpty(os.Getenv(s.env), "the environment variable "+s.env)
	case s.file != "":
		return s.readFile()
	default:
		return s.nonEmpty(s.literal, "the secret")
	}
}

func (s Secret) readFile() (string, error) {
	content, err := os.ReadFile(s.file)
	if err != nil {
		return "", diagnostic.Errorf(s.at, "read the secret: %v", err)
	}
	decoded, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(content))
	return s.nonEmpty(strings.TrimSpace(decoded), "the file "+s.file)
}

func (s Secret) nonEmpty(value, source string) (string, error) {
	if value == "" {
		return "", diagnostic.Errorf(s.at, "%s is empty or not set", source)
	}
	return value, nil
}
