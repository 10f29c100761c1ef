package config

// This file is the one description of natron.yaml. The reader, the JSON Schema
// and the list of what needs a restart all follow from it. A new key is one entry
// here, which names the field that it fills.

// Describe returns the shape of a config file.
func Describe() Shape { return sectionOf(new(Config).keys()) }

func (c *Config) keys() []Key {
	return []Key{
		key("data_dir", &c.DataDir, pathOr(DefaultDataDir),
			"Where events, runs and the admin token are kept. Paths are relative to this file."),
		key("rules", &c.Rules, existingPathsOr(DefaultRules), "Rule files, or folders of them.").reloaded(),
		key("vars", &c.Vars, mapping, "Values that rules read as vars.<name>.").reloaded(),
		key("secrets", &c.Secrets, named(secret), "Secrets that rules use as secret(name)."),

		section("admin", c.Admin.keys(), "The API, the console, /metrics, /healthz and /readyz.").checkedBy(c.Admin.checkPeople),
		section("bus", c.Bus.keys(), "Where events are stored.").checkedBy(c.Bus.check),
		section("salt", c.Salt.keys(), "The Salt master on this machine.").checkedBy(c.checkMasters),
		section("fleet", c.Fleet.keys(), "Has silent minions pinged, and events sent when one is lost, fails or drifts."),
		section("reclass", c.Reclass.keys(), "The inventory that classify and declassify steps write.").checkedBy(c.Reclass.check),
		section("slack", c.Slack.keys(), "How slack steps send.").checkedBy(checkSlack),
		section("webhooks", c.Webhooks.keys(), "Where webhooks are received."),
	}
}

func (a *Admin) keys() []Key {
	return []Key{
		key("listen", &a.Listen, addressOr(DefaultAdminListen), "The address and port to listen on."),
		key("url", &a.URL, webURL, "The console's address as people reach it, for run.url."),
		key("token", &a.Token, secret, "The admin token. By default one is generated into the data folder."),
		section("tls", a.TLS.serverKeys(), "Serve HTTPS."),
		key("users", &a.Users, named(user), "The people who may get in, by name.").reloaded(),
		section("oidc", a.OIDC.keys(), "Signing in to the console at an OpenID Connect provider.").reloaded(),
		key("audit_retain", &a.AuditRetain, duration.zeroMeans("400d"), "How long the entries of the audit record are kept."),
	}
}

func (u *User) keys() []Key {
	return []Key{
		key("role", &u.Role, role, "How much the user may do.").required(),
		key("groups", &u.Groups, oneOrMany(group), "The groups that run_by and approvals may name."),
		key("token", &u.Token, secret, "The user's own token, for commands, the API and the console."),
		key("email", &u.Email, email, "The address by which a sign-in through OIDC is known to be this user's."),
		key("slack", &u.Slack, slackID, "The user's member id in Slack, such as U01ABCDEF."),
	}
}

func (o *OIDC) keys() []Key {
	return []Key{
		key("issuer", &o.Issuer, issuer, "The provider's URL, exactly as its tokens give it.").required(),
		key("client_id", &o.ClientID, label, "What the provider calls Natron.").required(),
		key("client_secret", &o.ClientSecret, secret, "The secret that goes with client_id.").required(),
		key("scopes", &o.Scopes, oneOrMany(word), "Scopes to ask for beside openid, profile and email."),
		key("groups_claim", &o.GroupsClaim, text.zeroMeans(DefaultGroupsClaim), "The claim that lists a person's groups."),
		key("roles", &o.Roles, named(role), "The role of each group's members, unless they are among the users."),
	}
}

func (b *Bus) keys() []Key {
	return []Key{
		key("retain", &b.Retain, duration.zeroMeans("7d"), "How long processed events and finished runs are kept."),
		key("retain_failed", &b.RetainFailed, duration, "How long a failed run stays before it is dismissed. By default it stays."),
		key("max_size", &b.MaxSize, size.zeroMeans("4GiB"), "The most that events, and separately finished runs, may take."),
		key("listen", &b.Listen, address, "Opens the embedded server to NATS clients. Needs token."),
		key("token", &b.Token, secret, "What clients of the embedded server present or, with url, what Natron presents."),
		key("url", &b.URL, oneOrMany(natsURL), "An external NATS cluster, in place of the embedded server."),
		key("creds", &b.Creds, path, "A NATS credentials file for the cluster."),
		section("tls", b.TLS.clientKeys(), "TLS towards the cluster.").checkedBy(checkClientTLS),
		key("replicas", &b.Replicas, count.zeroMeans(DefaultReplicas), "How many servers of the cluster hold each message, up to 5."),
	}
}

func (s *Salt) keys() []Key {
	return []Key{
		key("config", &s.Config, path, "The master's config file, such as /etc/salt/master."),
		key("name", &s.Name, masterName, "The name of this instance's master, among salt.masters."),
		key("masters", &s.Masters, oneOrMany(masterName), "The names of all masters. Each has an instance beside it, on one bus.url."),
		key("worker", &s.Worker, booleanOr(true), "Runs runners and renders files in a warm process. With false, all goes through the master's request port."),
		key("merge_jobs", &s.MergeJobs, boolean, "Publishes waiting jobs that differ only in their one minion as one job to a list."),
		key("reactor", &s.Reactor, oneOrMany(path), "A Salt reactor map, to run unchanged: files, folders and globs.").reloaded(),
		key("reactor_options", &s.ReactorOptions, reactorOptions, "Keys of a rule, for reactor files.").reloaded(),
	}
}

func (f *Fleet) keys() []Key {
	return []Key{
		key("lost_after", &f.LostAfter, duration, "How long a minion may be silent before it is pinged, and found lost if it does not answer.").required(),
	}
}

func (r *Reclass) keys() []Key {
	return []Key{
		key("inventory", &r.Inventory, path, "The folder with nodes and classes."),
		key("class_mapping", &r.ClassMapping, oneOrMany(path), "The files that hold class_mapping."),
	}
}

func (s *Slack) keys() []Key {
	return []Key{
		key("token", &s.Token, secret, "A bot token."),
		key("webhook_url", &s.WebhookURL, secret, "An incoming webhook, in place of token."),
		key("app_token", &s.AppToken, secret, "An app-level token, which turns on buttons and the slash command. Needs token."),
		key("api_url", &s.APIURL, webURL, "The Web API's address, if it is not Slack's."),
		key("channel", &s.Channel, text, "The default channel. Quote a name that starts with #."),
	}
}

func (w *Webhooks) keys() []Key {
	return []Key{
		key("listen", &w.Listen, addressOr(DefaultWebhookListen), "The address and port to listen on."),
		section("tls", w.TLS.serverKeys(), "Serve HTTPS."),
		key("endpoints", &w.Endpoints, named(endpoint), "Each takes POST /hook/<name>."),
	}
}

func (e *Endpoint) keys() []Key {
	schemes := oneOf("basic", "bearer", "bitbucket", "gitea", "github", "gitlab", "grafana", "hmac", "netbox", "none", "standard")
	return []Key{
		key("scheme", &e.Scheme, schemes, "How deliveries are checked and read.").required(),
		key("secret", &e.Source, secret, "The key, token or password. Every scheme but none needs one."),
		key("tag_prefix", &e.TagPrefix, text.zeroMeans("webhook"), "What the events' tags start with."),
		key("salt_api", &e.SaltAPI, boolean, "Gives events exactly the tag and the data that salt-api would."),
		key("user", &e.User, text, "For basic: the user's name."),
		key("header", &e.Header, text, "For hmac and grafana: the header with the signature."),
		key("timestamp_header", &e.TimestampHeader, text, "For grafana: the header with the signed time."),
		key("algorithm", &e.Algorithm, oneOf("sha1", "sha256", "sha512").zeroMeans("sha256"), "For hmac: the hash."),
		key("prefix", &e.Prefix, text, "For hmac: what comes before the signature."),
		key("encoding", &e.Encoding, oneOf("base64", "hex").zeroMeans("hex"), "For hmac: how the signature is written."),
	}
}

func (t *TLS) serverKeys() []Key {
	return []Key{t.certKey().required(), t.privateKey().required()}
}

func (t *TLS) clientKeys() []Key {
	return []Key{t.certKey(), t.privateKey(), key("ca", &t.CA, path, "The PEM certificates to trust.")}
}

func (t *TLS) certKey() Key { return key("cert", &t.Cert, path, "A PEM certificate, with its chain.") }

func (t *TLS) privateKey() Key { return key("key", &t.Key, path, "The certificate's PEM key.") }

func (s *Secret) keys() []Key {
	return []Key{
		key("env", &s.env, text, "The environment variable that holds it."),
		key("file", &s.file, path, "The file that holds it."),
	}
}
