package wire

// A Handle lets a public type carry a loaded Config without exporting it: the
// type embeds the Handle under an unexported name. So Natron reads the master's
// config once, and its steps, feed and reactor files all see the same.
type Handle struct{ config *Config }

func (h Handle) masterConfig() *Config { return h.config }

func (h *Handle) setMasterConfig(config *Config) { h.config = config }

// ConfigOf returns the Config that public carries, or nil. A *salt.Master
// carries the one that it was opened with.
func ConfigOf(public interface{ masterConfig() *Config }) *Config {
	return public.masterConfig()
}

// Attach gives config to public, such as a *saltfeed.Config or an *sls.Config,
// to use instead of reading its MasterConfig. A nil config attaches nothing.
func Attach(public interface{ setMasterConfig(*Config) }, config *Config) {
	public.setMasterConfig(config)
}
