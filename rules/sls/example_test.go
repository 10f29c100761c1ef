package sls_test

import (
	"fmt"
	"log"

	"github.com/natron/natron/rules"
	"github.com/natron/natron/rules/sls"
	"github.com/natron/natron/sinks/salt"
)

// This makes the rules for a reactor that runs a reactor map.
func Example() {
	master, err := salt.Open("") // a real program names the master's config
	if err != nil {
		log.Fatal(err)
	}
	files, err := sls.Open(sls.Config{Map: "testdata/example/reactor.conf"})
	if err != nil {
		log.Fatal(err)
	}
	opts := rules.Options{Sinks: append(master.Sinks(), files.DetachedSink())}
	for _, entry := range files.Entries() {
		opts.Scripts = append(opts.Scripts, rules.Script{
			Name:    entry.Name,
			Tag:     entry.Tag,
			Ref:     entry.Ref,
			File:    entry.File,
			Line:    entry.Line,
			Ignores: sls.Skips,
		})
	}
	set, err := rules.Load(nil, opts)
	if err != nil {
		log.Fatal(err)
	}
	for _, rule := range set.On("salt/minion/web01/start") {
		fmt.Println(rule.Name)
	}
	// Output: start
}
