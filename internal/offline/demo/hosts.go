package demo

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// This file has the demo's fleet, and what has happened to it. Times count back from now.

const (
	domain = ".lab.test"
	day    = 24 * time.Hour
	// historyLength must be less than the config's bus.retain.
	historyLength = 14 * day
)

// A role is some minions that are alike.
type role struct {
	name    string
	count   int
	service string // also the name of its package
	config  string
	cpus    int
}

var roles = []role{
	{"web", 16, "nginx", "/etc/nginx/sites-enabled/shop", 4},
	{"app", 10, "shop", "/etc/shop/shop.env", 8},
	{"db", 4, "postgresql", "/etc/postgresql/15/main/postgresql.conf", 16},
	{"cache", 3, "redis-server", "/etc/redis/redis.conf", 4},
	{"ci", 3, "docker.io", "/etc/docker/daemon.json", 16},
	{"lb", 2, "haproxy", "/etc/haproxy/haproxy.cfg", 2},
	{"mail", 1, "postfix", "/etc/postfix/main.cf", 2},
	{"mon", 1, "prometheus", "/etc/prometheus/prometheus.yml", 4},
}

// newNodes are those that the demo goes on to provision, and pendingHost has yet to be let in.
var newNodes = []string{"cfg01", "ctl01", "ctl02", "ctl03", "cmp01", "cmp02", "cmp03"}

const pendingHost = "web17"

// A span lasts from one time ago until a later one, or until now if that is 0.
type span struct{ from, until time.Duration }

func (s span) covers(ago time.Duration) bool { return s.until < ago && ago <= s.from }

// A trouble has a state fail on the hosts that fit a glob.
type trouble struct {
	hosts, state string
	span
	comment string
}

var troubles = []trouble{
	{"*", "chrony", span{9*day + time.Hour, 8*day + time.Hour}, "Problem encountered installing package(s): mirror.lab.test: 503 Service Unavailable"},
	{"db03", "postgresql-config", span{from: 6 * day}, "Unable to manage file: [Errno 28] No space left on device"},
	{"web1[1-5]", "nginx-service", span{from: 2 * day}, "Job for nginx.service failed: cannot load certificate /etc/ssl/certs/shop.pem"},
	{"web09", "nginx-service", span{from: day}, "Job for nginx.service failed: cannot load certificate /etc/ssl/certs/shop.pem"},
	{"ci0[12]", "docker.io", span{from: 13 * time.Hour}, "Problem encountered installing package(s): Version '26.1.5' for 'docker.io' was not found"},
}

// An edit puts a file out of step. A test run sees that as drift, until a highstate mends it.
type edit struct {
	hosts, state string
	ago          time.Duration
	diff         string
}

const (
	motdDiff     = "@@ -1,2 +1,2 @@\n This host is managed by Salt.\n-Ask in #ops.\n+Ask in #platform.\n"
	sshdDiff     = "@@ -31,3 +31,3 @@\n LoginGraceTime 30\n-PermitRootLogin yes\n+PermitRootLogin no\n StrictModes yes\n"
	nginxDiff    = "@@ -8,3 +8,3 @@\n     gzip on;\n-    client_max_body_size 8m;\n+    client_max_body_size 32m;\n     keepalive_timeout 65;\n"
	passwordDiff = "@@ -1,4 +1,4 @@\n DB_HOST=db01.lab.test\n-DB_PASSWORD=correct-horse\n-DB_POOL_SIZE=20\n+DB_PASSWORD=battery-staple\n+DB_POOL_SIZE=40\n LOG_LEVEL=info\n"
	redisDiff    = "@@ -12,3 +12,3 @@\n-maxmemory 6gb\n-requirepass set-by-hand\n+maxmemory 4gb\n+requirepass from-the-pillar\n appendonly yes\n"
)

// justBefore is after the last highstate of a night, and before its test run.
const justBefore = (lastHighstate + lastTestRun) / 2

var edits = []edit{
	{"*", "motd", 12*day + time.Hour, motdDiff},
	{"db*", "sshd-config", 10*day + justBefore, sshdDiff},
	{"web*", "nginx-config", 7*day + time.Hour, nginxDiff},
	{"app*", "shop-config", 4*day + time.Hour, passwordDiff},
	{"lb*", "sshd-config", 3*day + justBefore, sshdDiff},
	{"app0[1-6]", "shop-config", time.Hour, passwordDiff},
	{"web0[34]", "sshd-config", justBefore, sshdDiff},
	{"cache01", "redis-server-config", justBefore, redisDiff},
}

// absences has the hosts that have been down.
var absences = map[string]span{
	"cache02": {5*day + 3*time.Hour, 4*day + 9*time.Hour},
	"mail01":  {from: 30 * time.Hour},
}

// A host is a minion that has had highstates.
type host struct {
	role
	name   string // without the domain
	number int    // in the whole fleet, from 1
}

func hosts() []host {
	var all []host
	for _, r := range roles {
		for i := range r.count {
			all = append(all, host{role: r, name: fmt.Sprintf("%s%02d", r.name, i+1), number: len(all) + 1})
		}
	}
	return all
}

func (h host) id() string { return h.name + domain }

func (h host) isUp(ago time.Duration) bool { return !absences[h.name].covers(ago) }

// Grains returns a minion's, in place of the master's cache. The new nodes have none yet.
func Grains(minion string) map[string]any {
	all := hosts()
	i := slices.IndexFunc(all, func(h host) bool { return h.id() == minion })
	if i < 0 {
		return nil
	}
	h := all[i]
	return map[string]any{
		"id":            minion,
		"host":          h.name,
		"domain":        strings.TrimPrefix(domain, "."),
		"role":          h.role.name,
		"datacenter":    []string{"ams1", "fra1"}[h.number%2],
		"os":            "Debian",
		"osrelease":     "12",
		"osfinger":      "Debian-12",
		"kernelrelease": "6.1.0-31-amd64",
		"saltversion":   "3007.1",
		"virtual":       "kvm",
		"num_cpus":      h.cpus,
		"mem_total":     h.cpus * 2048,
		"ipv4":          []any{"127.0.0.1", fmt.Sprint("198.51.100.", h.number)},
	}
}
