package sls

import "github.com/natron/natron/internal/lang/diagnostic"

// These methods let the service show a rule's files. Neither calls the master.

// Sources returns the text of each file that an entry's Ref stands for, by its path or address.
func (d detachedSink) Sources(ref string) map[string]string {
	files, _ := d.files.offline().open(ref) // Mistakes names those that cannot be read
	sources := map[string]string{}
	for _, f := range files {
		sources[f.name] = f.text
	}
	return sources
}

// Mistakes returns why the runs of an entry will fail, by its Ref, as the files are now.
func (d detachedSink) Mistakes() map[string]diagnostic.List {
	mistakes := map[string]diagnostic.List{}
	for _, e := range d.files.entries {
		if _, isKnown := mistakes[e.Ref]; !isKnown {
			mistakes[e.Ref] = d.files.offline().inspect(e).found.Errors()
		}
	}
	return mistakes
}
