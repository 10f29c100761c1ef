package config

import (
	"cmp"
	"net"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/natron/natron/bus/webhook"
	"github.com/natron/natron/internal/lang/yamlfile"
)

// Keys lists the keys of each mapping, by its path. A * stands for a name of the user's.
var Keys = map[string][]string{
	"":                     {"data_dir", "rules", "vars", "secrets", "admin", "bus", "salt", "reclass", "slack", "webhooks"},
	"admin":                {"listen", "url", "token", "tls"},
	"admin.tls":            {"cert", "key"},
	"bus":                  {"retain", "max_size", "listen", "token", "url", "creds", "tls", "replicas"},
	"bus.tls":              {"cert", "key", "ca"},
	"salt":                 {"config", "reactor"},
	"reclass":              {"inventory", "class_mapping"},
	"slack":                {"token", "webhook_url", "api_url", "channel"},
	"webhooks":             {"listen", "tls", "endpoints"},
	"webhooks.tls":         {"cert", "key"},
	"webhooks.endpoints.*": {"scheme", "secret", "tag_prefix", "user", "header", "algorithm", "prefix", "encoding"},
}

func (c *Config) section(n yamlfile.Node, name string) yamlfile.Fields {
	f := n.Fields(Keys[name]...)
	for key, val := range f {
		c.places[name+"."+key] = val.Pos()
	}
	return f
}

func (c *Config) read(top yamlfile.Fields) {
	c.DataDir = cmp.Or(c.path(top["data_dir"]), filepath.Join(c.Dir, DefaultDataDir))
	if fallback := filepath.Join(c.Dir, DefaultRules); !top["rules"].Present() && exists(fallback) {
		c.Rules = []string{fallback}
	}
	for _, n := range top["rules"].OneOrMany() {
		c.Rules = append(c.Rules, c.existing(n))
	}
	c.Vars, c.Secrets = map[string]any{}, map[string]Secret{}
	for key, n := range top["vars"].Pairs() {
		c.Vars[key.Text()] = n.Value()
	}
	for key, n := range top["secrets"].Pairs() {
		c.Secrets[key.Text()] = c.secret(n)
	}

	admin := c.section(top["admin"], "admin")
	c.Admin = Admin{
		Listen: cmp.Or(address(admin["listen"]), DefaultAdminListen), URL: link(admin["url"], "http", "https"),
		Token: c.secret(admin["token"]), TLS: c.tls(admin["tls"], "admin.tls"),
	}
	c.readBus(c.section(top["bus"], "bus"))

	salt := c.section(top["salt"], "salt")
	c.Salt = Salt{c.path(salt["config"]), c.path(salt["reactor"])}

	reclass := c.section(top["reclass"], "reclass")
	c.Reclass.Inventory = c.path(reclass["inventory"])
	for _, n := range reclass["class_mapping"].OneOrMany() {
		top["reclass"].Require(reclass, "inventory")
		c.Reclass.ClassMapping = append(c.Reclass.ClassMapping, c.path(n))
	}

	slack := c.section(top["slack"], "slack")
	c.Slack = Slack{c.secret(slack["token"]), c.secret(slack["webhook_url"]), link(slack["api_url"], "http", "https"), slack["channel"].Text()}
	if slack["token"].Present() && slack["webhook_url"].Present() {
		slack["webhook_url"].Errorf("give Slack a token or a webhook_url, not both")
	}
	c.readWebhooks(c.section(top["webhooks"], "webhooks"))
}

func (c *Config) readBus(f yamlfile.Fields) {
	c.Bus = Bus{
		Retain: f["retain"].Duration(), MaxSize: size(f["max_size"]), Listen: address(f["listen"]), Token: c.secret(f["token"]),
		Creds: c.path(f["creds"]), TLS: c.tls(f["tls"], "bus.tls"), Replicas: f["replicas"].Count(),
	}
	for _, n := range f["url"].OneOrMany() {
		c.Bus.URL = append(c.Bus.URL, link(n, "nats", "tls", "ws", "wss"))
	}
	switch external := len(c.Bus.URL) > 0; {
	case external && f["listen"].Present():
		f["listen"].Errorf("listen is for the embedded server: with url, clients connect to the cluster")
	case external && c.Bus.Replicas > 5:
		f["replicas"].Want("at most 5 replicas")
	case f["listen"].Present() && !f["token"].Present():
		f["listen"].Errorf("bus.listen needs bus.token, which clients must present")
	case !external:
		for _, key := range []string{"creds", "tls", "replicas"} {
			if f[key].Present() {
				f[key].Errorf("bus.%s is for an external cluster, and needs bus.url", key)
			}
		}
	}
}

func (c *Config) readWebhooks(f yamlfile.Fields) {
	c.Webhooks = Webhooks{cmp.Or(address(f["listen"]), DefaultWebhookListen), c.tls(f["tls"], "webhooks.tls"), map[string]Endpoint{}}
	for key, n := range f["endpoints"].Pairs() {
		e := n.Fields(Keys["webhooks.endpoints.*"]...)
		endpoint := Endpoint{Source: c.secret(e["secret"]), Endpoint: webhook.Endpoint{
			Scheme: e["scheme"].Text(), TagPrefix: e["tag_prefix"].Text(), User: e["user"].Text(),
			Header: e["header"].Text(), Algorithm: e["algorithm"].Text(), Prefix: e["prefix"].Text(), Encoding: e["encoding"].Text(),
		}}
		probe := endpoint.Endpoint
		if e["secret"].Present() { // a stand-in: the real one is checked when it is read
			probe.Secret = cmp.Or(map[string]string{"basic": "user:password"}[probe.Scheme], "whsec_c3RhbmQtaW4tc2VjcmV0LWZvci1jaGVja3M=")
		}
		if err := probe.Validate(key.Text()); err != nil {
			key.Errorf("%v", err)
		}
		c.Webhooks.Endpoints[key.Text()], c.places["webhooks.endpoints."+key.Text()] = endpoint, key.Pos()
	}
}

func (c *Config) tls(n yamlfile.Node, name string) TLS {
	f := c.section(n, name)
	if f["cert"].Present() || f["key"].Present() || name != "bus.tls" {
		n.Require(f, "cert", "key")
	}
	return TLS{c.path(f["cert"]), c.path(f["key"]), c.path(f["ca"])}
}

func (c *Config) path(n yamlfile.Node) string {
	path := n.Text()
	if strings.HasPrefix(path, "~") {
		n.Errorf("~ is not expanded: write the full path")
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.Dir, path)
}

func (c *Config) existing(n yamlfile.Node) string {
	path := c.path(n)
	if path != "" && !exists(path) {
		n.Errorf("there is no file or folder %s", path)
		return ""
	}
	return path
}

func address(n yamlfile.Node) string {
	text := n.Text()
	_, port, err := net.SplitHostPort(text)
	if _, badPort := strconv.ParseUint(port, 10, 16); text != "" && (err != nil || badPort != nil) {
		n.Want("an address and a port, such as 127.0.0.1:4590")
	}
	return text
}

func link(n yamlfile.Node, schemes ...string) string {
	text := n.Text()
	if u, err := url.Parse(text); text != "" && (err != nil || u.Host == "" || !slices.Contains(schemes, u.Scheme)) {
		n.Errorf("want a URL that starts with %s://", schemes[0]) // it may hold a password, so it is not shown
	}
	return text
}

var sizePattern = regexp.MustCompile(`^(?i)(\d{1,15}(?:\.\d+)?) ?([kmgt]?)(?:i?b)?$`)

// size reads bytes. KB and KiB are both 1024, as in NATS's own config.
func size(n yamlfile.Node) int64 {
	if !n.Present() {
		return 0
	}
	var bytes float64
	if m := sizePattern.FindStringSubmatch(n.Text()); m != nil {
		bytes, _ = strconv.ParseFloat(m[1], 64) // the pattern has checked it
		bytes *= float64(int64(1) << (10 * slices.Index([]string{"", "k", "m", "g", "t"}, strings.ToLower(m[2]))))
	}
	if bytes < 64<<10 || bytes > 1<<55 {
		n.Want("a size from 64KiB up, such as 500MiB or 10GiB")
		return 0
	}
	return int64(bytes)
}
