package reaction

import (
	"slices"
	"strings"

	"github.com/natron/natron/internal/salt/py"
	"github.com/natron/natron/sinks"
)

// kinds gives the kind of step for each of Salt's clients.
var kinds = map[string]string{"local": "salt", "cmd": "salt", "runner": "runner", "wheel": "wheel", "caller": "caller"}

var (
	// requisites mean something in a state, and nothing in a reaction.
	requisites = strings.Fields(`require require_in require_any watch watch_in watch_any prereq prereq_in
		onchanges onchanges_in onchanges_any onfail onfail_in onfail_any listen listen_in onlyif unless`)
	// frameKeys are never a function's arguments.
	frameKeys = strings.Fields("state fun order arg kwarg")
	// publishKeys change what a job does or whom it reaches, and a step cannot carry them.
	publishKeys = strings.Fields("delimiter module_executors executor_opts")
)

// Salt passes `name` and `key` to a runner only if it has such a parameter, and
// `name` is then the id unless it is given. These tables say which of Salt's own do.
var (
	stockModules = strings.Fields(`asam auth batch bgp cache cloud cluster config ddns digicertapi doc drac error
		event f5 file_roots fileserver git_pillar http jobs key launchd lxc manage match mattermost mine minions nacl
		net network pagerduty pillar pillar_roots pkg pki queue reactor resource salt saltutil sdb smartos_vmadm
		spacewalk ssh state survey test thin vault venafiapi virt vistara winrepo`)
	takes = map[string][]string{
		"key": strings.Fields("cache.fetch cache.flush cache.store config.get config.apply"),
		"name": strings.Fields(`asam.add_platform asam.remove_platform cluster.ring_create cluster.ring_destroy
			cluster.ring_set ddns.add_host ddns.create ddns.delete ddns.delete_host ddns.update error.error
			f5.add_pool_member f5.check_pool f5.check_virtualserver f5.create_pool f5.create_vs lxc.find_guest
			lxc.freeze lxc.info lxc.purge lxc.start lxc.stop lxc.unfreeze nacl.dec_file nacl.enc_file
			spacewalk.unregister state.orchestrate_single virt.force_off virt.init virt.migrate virt.pause
			virt.purge virt.reset virt.resume virt.start virt.vm_info vistara.delete_device`),
	}
)

func (c chunk) step() sinks.Step {
	client := py.Str(c.get("state"))
	kind, ok := kinds[client]
	if !ok {
		py.Raise("%s", unknownClient(client))
	}
	arg, kwarg := c.arguments(kind)
	args := sinks.Args{"fun": py.Str(c.get("fun")), "arg": py.ToData(py.Tuple(arg)), "kwarg": py.ToData(kwarg)}
	if kind == "salt" {
		c.target(args)
	}
	return sinks.Step{ID: c.id, Kind: kind, Args: args, Order: c.sortKey()}
}

func unknownClient(client string) string {
	return py.Quote(client) + " is not a client; begin the call with local, runner, wheel or caller"
}

func (c chunk) target(args sinks.Args) {
	if c.get("tgt") == nil {
		py.Raise("a local call needs tgt")
	}
	args["tgt"], args["tgt_type"] = py.ToData(c.get("tgt")), "glob"
	if kind, ok := c.keys.Get("tgt_type"); ok {
		args["tgt_type"] = py.MustString(kind)
	}
	if py.Truth(c.get("ret")) {
		args["ret"] = py.ToData(c.get("ret"))
	}
	for _, key := range publishKeys {
		if c.get(key) != nil {
			py.Raise("Natron cannot send a job with %s", key)
		}
	}
}

func (c chunk) arguments(kind string) (arg []py.Value, kwarg *py.Dict) {
	if args, ok := c.keys.Get("args"); ok {
		return unifiedArguments(kind, args)
	}
	if given, ok := c.keys.Get("arg"); ok {
		arg = py.Items(given) // of a str, its characters: that is what Salt sends
	}
	given, hasKwarg := c.keys.Get("kwarg")
	kwarg, isDict := given.(*py.Dict)
	if hasKwarg && !isDict && kind != "salt" {
		py.Raise("kwarg needs a mapping")
	}
	if _, hasArg := c.keys.Get("arg"); (kind == "runner" || kind == "wheel") && (!hasArg || !hasKwarg) {
		all := c.topLevel()
		all.Update(py.Args{Named: kwarg})
		return arg, all
	}
	if !isDict {
		kwarg = &py.Dict{}
	}
	return arg, kwarg
}

// unifiedArguments reads `args`, a list or a mapping of keywords; for caller also a plain list.
func unifiedArguments(kind string, args py.Value) (arg []py.Value, kwarg *py.Dict) {
	if d, ok := args.(*py.Dict); ok {
		return nil, d
	}
	kwarg = &py.Dict{}
	items, _ := py.Sequence(args)
	notKeyword := func(item py.Value) bool { d, _ := item.(*py.Dict); return d.Len() != 1 }
	if kind == "caller" && slices.ContainsFunc(items, notKeyword) {
		return items, kwarg
	}
	for _, item := range items {
		if !notKeyword(item) {
			kwarg.Update(py.Args{Pos: []py.Value{item}})
		} else if _, number := py.AsFloat(item); number || py.TypeName(item) == "str" {
			kwarg.Set(item, nil)
		} else {
			py.Raise("each item of args must be one `key: value`")
		}
	}
	if kwarg.Len() == 0 {
		py.Raise("args needs a list of `key: value` items")
	}
	return nil, kwarg
}

// topLevel returns the parameters of a runner or wheel call that stand beside `order` and the like.
func (c chunk) topLevel() *py.Dict {
	fun, kwarg := py.Str(c.get("fun")), &py.Dict{}
	module, _, _ := strings.Cut(fun, ".")
	for key, v := range c.keys.All() {
		name := py.Str(key)
		keep := !slices.Contains(frameKeys, name) && !slices.Contains(requisites, name)
		if functions, special := takes[name]; special {
			written := name != "name" || !py.Equal(v, c.id)
			keep = slices.Contains(functions, fun) || written && !slices.Contains(stockModules, module)
		}
		if keep {
			kwarg.Set(key, v)
		}
	}
	return kwarg
}
