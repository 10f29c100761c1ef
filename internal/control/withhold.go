package control

import (
	"crypto/rand"

	"github.com/natron/natron/internal/event"
)

// What a caller sees is masked where it is stored or read. This file has the few things
// that cannot be masked, and so are kept from those who may not read unmasked data.

// digestSalt is new in each process.
var digestSalt = rand.Text()

// shownDigest returns a digest of rules or vars. With the true one, a masked value could
// be guessed offline. Two that were alike still are.
func (c *Caller) shownDigest(digest string) string {
	if digest == "" || c.May(PermReadUnmasked) {
		return digest
	}
	salted := event.DeriveID(digestSalt, digest)
	return salted[:min(len(digest), len(salted))]
}

// reloadWithheld stands for a reload's mistakes, which quote files that could not be understood.
const reloadWithheld = "the files on disk have mistakes, which only an admin may read, as they may quote a credential"

// shownStatus returns the status as the caller may see it.
func (c *Caller) shownStatus(status Status) Status {
	switch {
	case status.ReloadError == "":
	case c.May(PermReadUnmasked):
		status.ReloadError = c.scrubber().Text(status.ReloadError)
	default:
		status.ReloadError = reloadWithheld
	}
	if status.Worker != nil { // the master's own words may be in it
		status.Worker.LastError = c.scrubber().Text(status.Worker.LastError)
	}
	for i, instance := range status.Instances {
		status.Instances[i].Rules = c.shownDigest(instance.Rules)
	}
	return status
}
