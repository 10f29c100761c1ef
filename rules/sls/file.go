package sls

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/natron/natron/internal/salt/jinja"
	"github.com/natron/natron/internal/salt/py"
)

const maxFileSize = 1 << 20

// settings are what the master's config says about rendering.
type settings struct {
	renderer string
	jinja    jinja.Options
	foreign  string // an option that only the master can honour
}

func readSettings(options map[string]any) settings {
	s := settings{renderer: "jinja|yaml"}
	if renderer, ok := options["renderer"].(string); ok {
		s.renderer = renderer
	}
	for _, name := range []string{"allow_undefined", "use_yamlloader_old", "renderer_blacklist", "renderer_whitelist"} {
		if list, _ := options[name].([]any); options[name] == true || len(list) > 0 {
			s.foreign = name
		}
	}
	// A reactor file has no SLS name, so jinja_sls_env does not apply.
	env, _ := options["jinja_env"].(map[string]any)
	for name, v := range env {
		switch on, ok := v.(bool); {
		case ok && strings.EqualFold(name, "trim_blocks"):
			s.jinja.TrimBlocks = on
		case ok && strings.EqualFold(name, "lstrip_blocks"):
			s.jinja.LstripBlocks = on
		case name == "newline_sequence" && v == "\n", name == "keep_trailing_newline" && v == false:
		default:
			s.foreign = max(s.foreign, "jinja_env:"+name) // the same one, whatever the map's order
		}
	}
	s.jinja.TrimBlocks = s.jinja.TrimBlocks || options["jinja_trim_blocks"] == true
	s.jinja.LstripBlocks = s.jinja.LstripBlocks || options["jinja_lstrip_blocks"] == true
	return s
}

// A file is one version of a reactor file, or of a file that one imports.
type file struct {
	name string // a local path or a salt:// address, either of which the master can open
	text string
	// template is the text as Jinja, unless err says why not.
	template *jinja.Template
	err      error
}

func (s settings) parse(name, text string) *file {
	f := &file{name: name, text: strings.TrimPrefix(text, "\ufeff")}
	f.template, f.err = jinja.Parse(name, f.text, s.jinja)
	return f
}

var jinjaHeader = regexp.MustCompile(`^(#!.*\n)?#jinja2:`)

// pipeline returns the template that a reactor file begins with, or nil if it is plain YAML.
func (s settings) pipeline(f *file) (*jinja.Template, error) {
	foreign := func(what string) error {
		return &py.Error{Msg: "uses " + what, Unsupported: true, File: f.name, Line: 1}
	}
	renderer := s.renderer
	if line, _, _ := strings.Cut(f.text, "\n"); strings.HasPrefix(line, "#!") && !strings.HasPrefix(line, "#!/") {
		renderer = strings.TrimSpace(line[2:])
	}
	switch pipe := strings.ReplaceAll(renderer, " ", ""); {
	case s.foreign != "":
		return nil, foreign("the master's option " + s.foreign)
	case pipe == "yaml":
		return nil, nil
	case pipe != "jinja|yaml" && pipe != "yaml_jinja":
		return nil, foreign("the renderer " + renderer)
	case jinjaHeader.MatchString(f.text):
		return nil, foreign("a #jinja2 header")
	}
	return f.template, f.err
}

func readFile(path string) (string, error) {
	in, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer in.Close()
	text, err := io.ReadAll(io.LimitReader(in, maxFileSize+1))
	if err != nil {
		return "", err
	}
	if err := checkText(string(text)); err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return string(text), nil
}

func checkText(text string) error {
	if len(text) > maxFileSize {
		return errors.New("the file is larger than the limit of 1 MiB")
	}
	if !utf8.ValidString(text) {
		return errors.New("the file is not UTF-8 text; save it as UTF-8")
	}
	return nil
}
