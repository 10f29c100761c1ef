package mask

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/highstate"
	"github.com/natron/natron/internal/value"
)

func TestNames(t *testing.T) {
	const sensitive = `password adminPass dbPwd DB_PWD rootpw bindpw SSHPASS requirepass pass pass2 db_pass_hash adminPassOld
		X-Api-Key apiKey aws_access_key_id encryptionKey psk wifiPsk creds ssh_priv pass-file secret_id clientSecret
		secretary_password max_token api_tokens`
	const harmless = `bypass byPass passed compass passenger pass_num passes key keys public_key author authorized privileged
		token_type tokenTTL secret_name password_policy max_password_age upward credit secretary max_tokens maxTokens tokenizer`
	for name := range strings.FieldsSeq(sensitive) {
		if !IsSensitive(name) {
			t.Errorf("%s is shown", name)
		}
	}
	for name := range strings.FieldsSeq(harmless) {
		if IsSensitive(name) {
			t.Errorf("%s is hidden", name)
		}
	}
}

// In these texts, § stands for a credential, and all else is to stay.
var textsWithSecrets = []string{
	"deploy --password § --verbose",
	"deploy --db-pass '§' --verbose",
	`Command "deploy --token §" run`,
	"keytool -storepass § -list",
	"['deploy', '--password', '§', '-v']",
	`ran ["deploy","--password","§","-v"]`,
	"mysql -u root -p§ shop",
	"sudo /usr/bin/mysqldump -p'§' shop > dump.sql; mkdir -p /x",
	"docker exec db mysql -p§ -P3306",
	`Command "mysql -p§" run`,
	"['mysql', '-p§', 'shop']",
	"sshpass -p § ssh -p22 host",
	"sshpass -p§ ssh -p 22 host",
	"docker login -u me -p § registry && docker run -p 80:80 app",
	"redis-cli -a § ping",
	"ipmitool -U admin -P § power on",
	"ldapsearch -D cn=admin -w § -x",
	"curl -u me:§ https://x.test",
	"curl --user=me:§ https://x.test",
	"smbclient -U me%§ //host/share",
	"htpasswd -b /etc/users me §",
	"rabbitmqctl add_user me §",
	"salt 'web*' shadow.set_password root '§' --out json",
	"echo 'root:§' | chpasswd",
	"openssl rsa -passin pass:§ -in key.pem",
	"CREATE USER me IDENTIFIED BY '§';",
	"ALTER ROLE me WITH PASSWORD '§';",
	"<db><password>§</password></db>",
	"-password = §\n+password = §",
	"adminPass: §\nport: 1",
	"/prod/db/password: §",
	"Invalid token: §",
	"PWD=/home/ada TOKEN=§",
	"open /etc/token: permission denied, with password=§",
	"export dbPwd=§ && run",
	"$cfg['dbPass'] = §",
	"'password' => §",
	"postgres://me:§@db.test:5432/shop",
	"postgres://me:§@§@db.test/shop?mail=a@b",
	"https://me@corp.test:§@git.test/repo@v1",
	"amqp://me:§/§@§/§@mq",
	"sent Bearer §§ to it",
	"root:$6$§$§:19000",
	"posted to https://hooks.slack.com/services/§/§",
	"env:\n  - name: DB_PASSWORD\n-   value: §\n+   value: §\n  - name: PORT\n    value: 80",
	"@@ -1,2 +1,2 @@\n port 6379\n+requirepass §\n PasswordAuthentication no",
}

var dataWithSecrets = []string{
	`{"cmd":["deploy","--password","§","--verbose"]}`,
	`{"cmd":["mysql","-u","root","-p§","shop"]}`,
	`{"adminPass":"§","dbPwd":"§","bypass":"a","passed":"b","compass":"c"}`,
	`{"env":[{"name":"DB_PASSWORD","value":"§"},{"name":"PORT","value":"80"}]}`,
	`[{"ParameterValue":"§","ParameterKey":"DbPass"}]`,
	`{"headers":[["Authorization","§"],["Accept","text/html"]]}`,
	`{"Env":["PATH=/bin","API_TOKEN=§"]}`,
	`{"token_type":"bearer","secret_name":{"db":"§"}}`,
	`{"fun":"shadow.set_password","arg":["root","§"],"tgt":"web01"}`,
	`{"fun_args":["root","§",{"__kwarg__":true,"root":"/"}],"fun":"shadow.set_password"}`,
	`{"fun":"mysql.user_create","arg":["me","localhost","§"]}`,
	`{"fun":"shadow.gen_password","arg":"§","return":"§"}`,
	`{"fun":["test.echo","rabbitmq.add_user"],"arg":[["a","b"],["me","§"]]}`,
	`{"fun":"runner.salt.cmd","fun_args":["rabbitmq.add_user","me","§"]}`,
	`{"fun":"publish.publish","arg":["web*","rabbitmq.add_user",["me","§"]]}`,
	`{"function":"site.rotate_token","args":["me","§"]}`,
	`{"fun":"grains.setval","arg":["db_password","§"]}`,
	`{"fun":"pillar.get","fun_args":["db:password"],"return":"§"}`,
	`{"cmd_|-load_|-mysql -p§_|-run":{"name":"mysql -p§","result":true}}`,
	`{"body":"{\"env\":[{\"value\":\"§\",\"name\":\"API_KEY\"}],\"n\":1}"}`,
}

// randomSecret has only characters that need no quotes anywhere.
func randomSecret(random *rand.Rand) string {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
	secret := []byte("Z")
	for range 8 + random.IntN(12) {
		secret = append(secret, alphabet[random.IntN(len(alphabet))])
	}
	return string(secret)
}

var runsOfSecrets = strings.NewReplacer("§/§@§/§", Hidden, "§@§", Hidden, "§$§", Hidden, "§/§", Hidden, "§§", Hidden, "§", Hidden)

func TestEachKindOfSecretIsHiddenAndNothingElse(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	check := func(template string, mask func(string) string) {
		want := runsOfSecrets.Replace(template)
		for range 50 {
			text := strings.ReplaceAll(template, "§", randomSecret(random))
			if got := mask(text); got != want {
				t.Errorf("%s\n got %s\nwant %s", text, got, want)
				return
			}
		}
		if again := mask(want); again != want {
			t.Errorf("masking %s again gave %s", want, again)
		}
	}
	for _, template := range textsWithSecrets {
		check(template, Text)
	}
	for _, template := range dataWithSecrets {
		check(template, func(text string) string { return string(JSON(json.RawMessage(text))) })
	}
}

func TestAwkwardPasswords(t *testing.T) {
	for text, want := range map[string]string{
		`["--password","a b;c"]`: `["--password","********"]`,
		`"PWD=/Zx81kQ run"`:      `"PWD=******** run"`,
		`"pass: 1234"`:           `"pass: ********"`,
		`"Invalid token: expected Zx81kQ but got none"`:   `"Invalid token: ********"`,
		`"Invalid password: correct horse battery"`:       `"Invalid password: ********"`,
		`["--password",1234]`:                             `["--password","********"]`,
		`["--password","-abc"]`:                           `["--password","********"]`,
		`"x --password '; a b' y"`:                        `"x --password '********' y"`,
		`"x --password a,b(c y"`:                          `"x --password ******** y"`,
		`"mysql -pa,b[c shop"`:                            `"mysql -p******** shop"`,
		`"mysql -pMyToken1 shop"`:                         `"mysql -p******** shop"`,
		`"mysql -p\"a b\" shop"`:                          `"mysql -p\"********\" shop"`,
		`{"fun":"user.add","arg":["a=1","me","b"]}`:       `{"fun":"user.add","arg":["a=1","********","********"]}`,
		`["pillar={'dbPass': 'a'}"]`:                      `["pillar={'dbPass': ********}"]`,
		`"password=********tail x"`:                       `"password=******** x"`,
		`{"fun":"shadow.set_password","arg":["u","a=b"]}`: `{"fun":"shadow.set_password","arg":["u","********"]}`,
		`{"fun":"shadow.set_password","arg":["u",1234]}`:  `{"fun":"shadow.set_password","arg":["u","********"]}`,
	} {
		if got := JSON(json.RawMessage(text)); string(got) != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestWhatHoldsNoSecretStays(t *testing.T) {
	for _, text := range []string{
		"mkdir -p /srv/mysql -pv", "ssh -p22 host", "cp -pr a b", "docker run -p 80:80 mysql", "mysql -p shop", "mysql -P3306",
		"mysql -e 'select 1' && mkdir -p /x", "['mysql', '-p', 'shop']", "ansible --ask-pass site.yml",
		"docker login --password-stdin registry", "curl -u me https://x.test", "curl --user-agent a:b x",
		"http://host:8080/a@b", "http://[::1]:80/a@b", "ssh://git@host/repo", "https://x.test/@scope/pkg",
		"3 passed: all", "bypass=1", `if: data.token == nil is false`, `data.token_type == "bearer"`,
		"function shadow.set_password failed on 2 of 3 minions",
		"cat: /nonexistent/passwd: No such file or directory", "ls: cannot access '/etc/secret': Permission denied",
		"Invalid token: expected comma at line 3", "tests pass: 42 of 42", "PWD=/home/ada OLDPWD=/root",
	} {
		if got := Text(text); got != text {
			t.Errorf("%s became %s", text, got)
		}
	}
	for _, text := range []string{
		`{"minions":["token-server01","web02"],"fun":"test.ping"}`,
		`{"fun":"pillar.get","fun_args":["db:port"],"return":5432}`,
		`{"name":"rotate the password","value":"now"}`,
		`{"PWD":"/home/ada","secretary":"bob","max_tokens":4096}`,
		`{"cmd":["mkdir","-p","/srv/key"]}`,
		`{"body":"{ \"key\": 1 }"}`,
	} {
		if got := JSON(json.RawMessage(text)); string(got) != text {
			t.Errorf("%s became %s", text, got)
		}
	}
}

// The hints must never spare what masking would have changed, and odd text must do no harm.
func TestJSONAgreesWithValue(t *testing.T) {
	pieces := []string{
		"password", "Pwd", "x", "é", "1", "-", "--", "-p", ".", "_", ":", "=", " ", " ", "\t", "\n", `"`, "'", `\`, "{", "[", ",", ";",
		"mysql ", "curl -u", "://", "@", "/", "name", "value", "rabbitmq.add_user ", hunkStart, "_|-", Hidden,
	}
	random := rand.New(rand.NewPCG(3, 4))
	text := func() string {
		var s strings.Builder
		for range random.IntN(9) {
			s.WriteString(pieces[random.IntN(len(pieces))])
		}
		return s.String()
	}
	changed := 0
	for range 20_000 {
		data := map[string]any{text(): []any{text(), text()}}
		encoded, _ := value.Encode(data)
		got, err := value.Decode(JSON(encoded))
		want := Value(data)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s: got %q (%v), want %q", encoded, got, err, want)
		}
		if !reflect.DeepEqual(want, data) {
			changed++
		}
	}
	if changed < 2000 {
		t.Errorf("only %d had anything to mask", changed)
	}
}

func BenchmarkHighstate(b *testing.B) {
	text, _ := value.Encode(highstate.Mix{States: 600, Changed: 0.2, Failed: 0.02}.Return("1", "web01", 1))
	decoded, _ := value.Decode(text)
	b.Run("JSON", func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		for b.Loop() {
			JSON(text)
		}
	})
	b.Run("Value", func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		for b.Loop() {
			Value(decoded)
		}
	})
}

// The rate of each must be the same at both sizes.
func BenchmarkHostileLine(b *testing.B) {
	for _, piece := range []string{"pass", "token=a ", "mysql -p'", "'--password ", "://a:@", "name: ", "echo a:chpasswd", "sdb.set "} {
		for _, size := range []int{200 << 10, 2 << 20} {
			line := strings.Repeat(piece, size/len(piece)) + " password"
			b.Run(fmt.Sprintf("%q/%d", piece, size), func(b *testing.B) {
				b.SetBytes(int64(len(line)))
				for b.Loop() {
					Text(line)
				}
			})
		}
	}
}
