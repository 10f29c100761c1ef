package schema

import "github.com/natron/natron/internal/service/config"

// Config describes natron.yaml.
func Config() Schema {
	secret := anyOf(text, object(Properties{
		"env":  text.doc("The environment variable that holds it."),
		"file": text.doc("The file that holds it."),
	}).withOneOf("env", "file"))
	cert, key := text.doc("A PEM certificate, with its chain."), text.doc("The certificate's PEM key.")
	tls := object(Properties{"cert": cert, "key": key}, "cert", "key").doc("Serve HTTPS.")
	address := Schema{Type: []string{"string"}, Pattern: `:\d+$`}

	return object(Properties{
		"data_dir": text.or(config.DefaultDataDir).doc("Where events, runs and the admin token are kept. Paths are relative to this file."),
		"rules":    oneOrMany(text).or(config.DefaultRules).doc("Rule files, or folders of them."),
		"vars":     mapping.doc("Values that rules read as vars.<name>."),
		"secrets":  named(secret).doc("Secrets that rules use as secret(name)."),
		"admin": object(Properties{
			"listen": address.or(config.DefaultAdminListen).doc("The address and port to listen on."),
			"url":    text.doc("The console's address as people reach it, for run.url."),
			"token":  secret.doc("The admin token. By default one is generated into the data folder."),
			"tls":    tls,
		}).doc("The API, the console, /metrics, /healthz and /readyz."),
		"bus": object(Properties{
			"retain":   duration.or("7d").doc("How long processed events and finished runs are kept."),
			"max_size": of("string", "integer").or("4GiB").doc("The most that events, and separately finished runs, may take."),
			"listen":   address.doc("Opens the embedded server to NATS clients. Needs token."),
			"token":    secret.doc("What clients of the embedded server present or, with url, what Natron presents."),
			"url":      oneOrMany(text).doc("An external NATS cluster, in place of the embedded server."),
			"creds":    text.doc("A NATS credentials file for the cluster."),
			"tls":      object(Properties{"cert": cert, "key": key, "ca": text.doc("The PEM certificates to trust.")}).doc("TLS towards the cluster."),
			"replicas": count.or(3).doc("How many servers of the cluster hold each message, up to 5."),
		}).doc("Where events are stored."),
		"salt": object(Properties{
			"config":  text.doc("The master's config file, such as /etc/salt/master."),
			"reactor": text.doc("A Salt reactor map, to run unchanged."),
		}).doc("The Salt master on this machine."),
		"reclass": object(Properties{
			"inventory":     text.doc("The folder with nodes and classes."),
			"class_mapping": oneOrMany(text).doc("The files that hold class_mapping."),
		}).doc("The inventory that classify and declassify steps write."),
		"slack": object(Properties{
			"token":       secret.doc("A bot token."),
			"webhook_url": secret.doc("An incoming webhook, in place of token."),
			"api_url":     text.doc("The Web API's address, if it is not Slack's."),
			"channel":     text.doc(`The default channel. Quote a name that starts with #.`),
		}).doc("How slack steps send."),
		"webhooks": object(Properties{
			"listen": address.or(config.DefaultWebhookListen).doc("The address and port to listen on."),
			"tls":    tls,
			"endpoints": named(object(Properties{
				"scheme":     oneOf("basic", "bearer", "gitea", "github", "gitlab", "hmac", "netbox", "none", "standard").doc("How deliveries are checked and read."),
				"secret":     secret.doc("The key, token or password. Every scheme but none needs one."),
				"tag_prefix": text.or("webhook").doc("What the events' tags start with."),
				"user":       text.doc("For basic: the user's name."),
				"header":     text.doc("For hmac: the header with the signature."),
				"algorithm":  oneOf("sha1", "sha256", "sha512").or("sha256").doc("For hmac: the hash."),
				"prefix":     text.doc("For hmac: what comes before the signature."),
				"encoding":   oneOf("base64", "hex").or("hex").doc("For hmac: how the signature is written."),
			}, "scheme")).doc("Each takes POST /hook/<name>."),
		}).doc("Where webhooks are received."),
	}).file("natron.yaml")
}
