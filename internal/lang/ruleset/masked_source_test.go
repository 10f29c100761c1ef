package ruleset

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/natron/natron/internal/mask"
)

// In these, § stands for a credential, and all else is to stay.
var sources = []string{
	`if: data.token_type == "bearer" && data.token != "" && len(data.password) > 20`,
	`if: '"password" in data && data.headers.Authorization startsWith "Bearer "'`,
	`if: 'data.token == nil ? false : steps.get_token.json.state == "ready"'`,
	`if: data.é == "ü" && data.token == "§" || "§" != lower(data?.headers["X-Api-Key"])`,
	`if: data.dbPwd in ["§", "§"] && (data.secret ?? "§") != vars.secret`,
	`if: ${{ data.token == "§" }}`,
	`key: ${{ data.secret_id }}`,
	"steps:\n    - http:\n        headers:\n            Authorization: Bearer ${{ secret(\"api\") }}\n            X-Token: ${{ data.token ?? \"§\" }}",
	"steps:\n    - http:\n        url: https://me:${{ vars.pw }}@x.test/?token=${{ data.token }}&a=1\n        json:\n            password: '§'",
	"steps:\n    - http:\n        body: '{\"password\": \"${{ vars.pw }}\"}'\n        json: '${{ {\"token\": \"§\", \"n\": data.token} }}'",
	"steps:\n    - salt: {fun: shadow.set_password, arg: [root, '§']}\n    - salt: {fun: shadow.set_password, arg: [root, '${{ data.hash }}']}",
	"steps:\n    - salt:\n        arg:\n            - mysql -p§ ${{ data.db }} --password ${{ vars.pw }}",
	"steps:\n    - parallel:\n        rotate_token:\n            - sleep: 1s\n              if: data.token == \"§\"",
	"steps:\n    - each:\n        steps:\n            - wait: {on: a, if: next.data.token == \"§\"}",
	"inputs:\n    db_password: {type: text, description: Of the database, default: '§'}",
	"inputs:\n    db_password: {type: text, choices: ['§', '§'], pattern: '§'}\n    token_type: {type: text, choices: [bearer], pattern: b.*}",
	"steps:\n    - approve:\n        text: 'Rotate the token: ${{ data.token == \"§\" }} in PRODUCTION?'",
	"name: rotate-token # was password: §",
}

func TestSourceLosesItsSecretsAndNothingElse(t *testing.T) {
	for _, template := range sources {
		source := strings.ReplaceAll(template, "§", "hunter2") + "\n"
		want := strings.ReplaceAll(template, "§", mask.Hidden) + "\n"
		if got := MaskSource(source); got != want {
			t.Errorf("got:\n%swant:\n%s", got, want)
		}
	}
}

func TestReactorFileLosesItsSecretsAndNothingElse(t *testing.T) {
	const template = `{% set post = data.get('post', {}) %}
{% set db_pass = "§" %}
{% if post.secretkey == "§" and '§' != data['headers']['X-Token'] and post.token_type == "bearer" and post.env == 'prod' %}
deploy:
  local.state.apply:
    - tgt: {{ data['id'] }}
    - kwarg:
        pillar:
          password: {{ post['password'] }}
          api_key: "{{ post.key | default('§') }}"
          token: §
          url: {{ 'https://me:§@x.test' if post.get('token', '§') else '' }}
{% endif %}
`
	source := strings.ReplaceAll(template, "§", "hunter2")
	if got, want := MaskReactorFile(source), strings.ReplaceAll(template, "§", mask.Hidden); got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
	if got := MaskReactorFile("add:\n  local.rabbitmq.add_user:\n    - arg: [me, hunter2]\n"); strings.Contains(got, "hunter2") {
		t.Errorf("got:\n%s", got)
	}
}

func TestNoExampleIsGarbled(t *testing.T) {
	examples := os.DirFS("../../../examples")
	files, err := fs.Glob(examples, "*/rules/*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("found no rules: %v", err)
	}
	for _, file := range files {
		text, err := fs.ReadFile(examples, file)
		if err != nil {
			t.Fatal(err)
		}
		// Rules and flows are read as the steps of a body are.
		source := strings.NewReplacer("\nrules:", "\nsteps:", "\nflows:", "\nbetween:").Replace("\n" + string(text))
		if got := MaskSource(source); got != source {
			t.Errorf("%s became:\n%s", file, got)
		}
	}
}
