package mask

import (
	"path"
	"slices"
	"strings"

	"github.com/natron/natron/internal/value"
)

// A program takes a password through options whose names do not say so.
type program struct {
	// subcommand, if set, is the only one in which the options have this meaning.
	subcommand string
	// joined options have their value in the same word. Standing alone, they prompt for it.
	joined []string
	// options have it in the same word or in the next.
	options []string
	// afterUser, if set, is what divides a user's name from the password in that value.
	afterUser string
	// wraps says that another command follows the password.
	wraps bool
	// positions are those of the words that are passwords, not counting options.
	positions []int
}

var (
	joinedP    = &program{joined: []string{"-p"}}
	lowerP     = &program{options: []string{"-p"}}
	upperP     = &program{options: []string{"-P"}}
	loginP     = &program{subcommand: "login", options: []string{"-p"}}
	ldapClient = &program{options: []string{"-w"}}
	smbClient  = &program{options: []string{"-U", "--user"}, afterUser: "%"}
)

const mqttClients = "mosquitto_" //nolint:misspell // it is their name

// programs is by name. An entry also stands for the names that begin with it, if it is in families.
var programs = map[string]*program{
	"mysql": joinedP, "mariadb": joinedP, "7z": joinedP, "unrar": joinedP,
	"mongo": lowerP, "useradd": lowerP, "usermod": lowerP, "cqlsh": lowerP, "racadm": lowerP,
	"ipmitool": upperP, "sqlcmd": upperP, "zip": upperP, "unzip": upperP, mqttClients: upperP,
	"docker": loginP, "podman": loginP, "buildah": loginP, "skopeo": loginP, "helm": loginP,
	"ldap":      ldapClient,
	"smbclient": smbClient, "rpcclient": smbClient,
	"sshpass":         {options: []string{"-p"}, wraps: true},
	"redis-cli":       {options: []string{"-a"}},
	"curl":            {options: []string{"-u", "--user", "-U", "--proxy-user"}, afterUser: ":"},
	"htpasswd":        {positions: []int{2}},
	"add_user":        {positions: []int{1}}, // these two are rabbitmqctl's
	"change_password": {positions: []int{1}},
}

var saltPrograms = []string{"salt", "salt-call", "salt-run", "salt-ssh"}

var families = []string{"mysql", "mariadb", "7z", "mongo", mqttClients, "ldap"}

func programNamed(word string) *program {
	folder, name := path.Split(word)
	if folder != "" && folder != "./" && !strings.HasSuffix(folder, "bin/") {
		return nil
	}
	if p := programs[name]; p != nil {
		return p
	}
	for _, family := range families {
		if strings.HasPrefix(name, family) && !strings.ContainsAny(name, ".:=") {
			return programs[family]
		}
	}
	return nil
}

// A command reads the words of a command line in turn, and says which are credentials.
// The line need not begin with the program, as in "sudo mysql" or an error that quotes it.
type command struct {
	program      *program
	inSubcommand bool
	// callsSalt says that a Salt function's name is followed by its arguments, and not by prose.
	callsSalt bool
	// option, if set, is the last word, and the next is its value.
	option *option
	// arguments counts those of a Salt function, or of a program with positions.
	arguments *arguments
}

type option struct {
	// mayBeSwitch says that it is known by its name only, and may take no value.
	mayBeSwitch bool
	afterUser   string
}

// secretIn returns where the credential starts in the option's value, or none.
func (o option) secretIn(text string) int {
	isOfDiff := text == "=" || text == ":" // as in "-password = …"
	if o.mayBeSwitch && (strings.HasPrefix(text, "--") || isOfDiff) {
		return none
	}
	if o.afterUser == "" {
		return 0
	}
	user, _, hasPassword := strings.Cut(text, o.afterUser)
	if !hasPassword {
		return none
	}
	return len(user) + len(o.afterUser)
}

// none is the offset of what is not there.
const none = -1

// awaitsValue reports whether the next word may be a credential as a whole.
func (c *command) awaitsValue() bool { return c.option != nil || c.arguments != nil }

// read returns the offset in word from which it is a credential, or none.
func (c *command) read(word string) int {
	if o := c.option; o != nil {
		c.option = nil
		if at := o.secretIn(word); at != none {
			return at
		}
	}
	isOption := len(word) > 1 && word[0] == '-'
	switch {
	case isOption:
		return c.readOption(word)
	case c.arguments != nil && c.arguments.isSecret(word):
		return 0
	case c.program != nil && word == c.program.subcommand:
		c.inSubcommand = true
	default:
		c.begin(word)
	}
	return none
}

// begin takes up the program or the Salt function that word names, if it names one.
func (c *command) begin(word string) {
	if positions := secretPositions[word]; positions != nil && c.callsSalt {
		*c = command{arguments: &arguments{positions: positions}}
		return
	}
	c.callsSalt = c.callsSalt || slices.Contains(saltPrograms, path.Base(word))
	p := programNamed(word)
	// In "mysql -u ldap -pX" and "docker exec db mysql -pX", mysql is the program.
	isTaken := c.program != nil && (c.program.subcommand == "" || c.inSubcommand) && !c.program.wraps
	if p == nil || isTaken && p != joinedP {
		return
	}
	*c = command{program: p, callsSalt: c.callsSalt}
	if p.positions != nil {
		c.arguments = &arguments{positions: p.positions}
	}
}

func (c *command) readOption(word string) int {
	if isSecretOption(word) {
		c.option = &option{mayBeSwitch: true}
		return none
	}
	p := c.program
	if p == nil || p.subcommand != "" && !c.inSubcommand {
		return none
	}
	begins := func(name string) bool { return strings.HasPrefix(word, name) }
	if i := slices.IndexFunc(p.joined, begins); i >= 0 {
		return len(p.joined[i])
	}
	i := slices.IndexFunc(p.options, begins)
	if i < 0 {
		return none
	}
	if p.wraps {
		c.program = nil
	}
	name := p.options[i]
	o := option{afterUser: p.afterUser}
	isOtherLongOption := strings.HasPrefix(name, "--") && !strings.HasPrefix(word, name+"=")
	switch {
	case word == name:
		c.option = &o
	case !isOtherLongOption && o.secretIn(word[len(name):]) != none:
		return len(name) + o.secretIn(word[len(name):])
	}
	return none
}

// switchPrefixes begin the names of options that take no value, as in --ask-pass.
var switchPrefixes = []string{"no-", "ask-", "with-", "skip-", "use-", "show-", "prompt-"}

// isSecretOption reports whether word is like --password or -storepass.
func isSecretOption(word string) bool {
	name := strings.TrimLeft(word, "-")
	begins := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	// In -pMyToken1, the name is only "p".
	mayBeJoined := word[1] == 'p' && !slices.Contains([]string{"pass", "password", "passwd", "passphrase", "pw", "pwd"}, name)
	return !mayBeJoined && !strings.ContainsAny(name, "=:/") && IsSensitive(name) && !slices.ContainsFunc(switchPrefixes, begins)
}

// maskItem is read for an item of a list.
func (c *command) maskItem(item any) any {
	switch item := item.(type) {
	case string:
		at := c.read(item)
		if at == none || at == len(item) {
			return maskString(item)
		}
		return item[:at] + Hidden
	case []any:
		if c.arguments != nil && c.arguments.count == 0 { // as in [tgt, fun, [args]]
			return c.arguments.mask(item)
		}
	case nil, bool, map[string]any, value.Map:
		c.option = nil
		return Value(item)
	}
	if c.read("0") != none { // a number or a list counts as a word
		return hide(item)
	}
	return Value(item)
}

// maskCommands hides the credentials that a line of text gives to programs.
func maskCommands(line string) string {
	if !commandHints.in(line) && !callHints.in(line) {
		return line
	}
	out := editor{text: line}
	var c command
	for at := 0; at < len(line); {
		if endsCommand(line[at:]) {
			c = command{}
			at++
			continue
		}
		w := wordAt(line, at, c.awaitsValue())
		if w.start == w.end {
			at = w.next
			continue
		}
		offset := c.read(line[w.start:w.end])
		at = w.next
		if offset != none {
			start, end := w.secret(line, offset)
			out.hide(start, end)
			at = max(at, end)
		}
	}
	return out.String()
}

func endsCommand(rest string) bool { return strings.IndexByte(";|&>", rest[0]) >= 0 }

// A word is a place in a line. What follows it starts at next.
type word struct {
	start, end, next int
	isValue          bool // it was read to its very end
	quote            byte // that stands just before it, or 0
}

const (
	blanks      = " \t\r"
	quotes      = `"'`
	punctuation = blanks + quotes + "`,[]()\\;|&>"
)

func isQuote(c byte) bool { return strings.IndexByte(quotes, c) >= 0 }

// wordAt reads a word, which is empty at punctuation. Quotes hold only a value together,
// since they may as well stand around a whole command, or be an apostrophe.
func wordAt(line string, at int, isValue bool) word {
	switch {
	case strings.IndexByte(blanks+",]", line[at]) >= 0:
		return word{next: at + 1}
	case isValue && isQuote(line[at]):
		end := closingQuote(line, at+1, line[at])
		return word{start: at + 1, end: end, next: end + 1, isValue: true}
	case isValue:
		end := bareEnd(line, at)
		return word{start: at, end: end, next: max(end, at+1), isValue: true}
	}
	end := indexOrEnd(line, at, punctuation)
	w := word{start: at, end: end, next: max(end, at+1)}
	if at > 0 && isQuote(line[at-1]) {
		w.quote = line[at-1]
	}
	switch {
	case end == at || end == len(line):
	case line[end] == w.quote:
		w.next++
	case strings.HasPrefix(line[end:], `\"`):
		w.next += len(`\"`)
	}
	return w
}

// secret returns the place of a credential that starts at an offset in the word.
func (w word) secret(line string, offset int) (start, end int) {
	start = w.start + offset
	switch {
	case w.isValue:
		return start, w.end
	case w.quote != 0:
		return start, closingQuote(line, start, w.quote)
	case start+1 < len(line) && isQuote(line[start]) && line[start+1] != ' ':
		return start + 1, closingQuote(line, start+1, line[start])
	}
	return start, bareEnd(line, start)
}

// closingQuote returns where quote next stands unescaped, or the end of the line.
func closingQuote(line string, from int, quote byte) int {
	for i := from; i < len(line); i++ {
		switch line[i] {
		case '\\':
			i++
		case quote:
			return i
		}
	}
	return len(line)
}

// bareEnd returns the end of a value without quotes, less what may close the text around it.
func bareEnd(line string, from int) int {
	return from + len(strings.TrimRight(line[from:indexOrEnd(line, from, blanks)], quotes+",;"))
}

func indexOrEnd(s string, from int, chars string) int {
	if i := strings.IndexAny(s[from:], chars); i >= 0 {
		return from + i
	}
	return len(s)
}

// An editor hides parts of a text, from left to right.
type editor struct {
	text string
	out  strings.Builder
	done int
}

func (e *editor) hide(start, end int) {
	start = max(start, e.done)
	if start >= end {
		return
	}
	e.out.WriteString(e.text[e.done:start])
	e.out.WriteString(Hidden)
	e.done = end
}

func (e *editor) String() string {
	if e.done == 0 {
		return e.text
	}
	return e.out.String() + e.text[e.done:]
}
