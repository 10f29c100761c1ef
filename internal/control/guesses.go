package control

import (
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"
)

const (
	// An address may show so many different wrong tokens in each period.
	maxGuesses  = 10
	guessPeriod = time.Minute
	// maxGuessers bounds the addresses that are remembered.
	maxGuessers = 10_000
)

// guesses remembers the wrong tokens of the current period. Its zero value is ready.
type guesses struct {
	mu    sync.Mutex
	since time.Time
	wrong map[netip.Prefix][]digest
}

type guessOutcome int

const (
	guessRight guessOutcome = iota
	guessWrong
	// guessRepeated is a wrong token again, as from a script that has not heard of a new one.
	guessRepeated
	guessTooMany
)

// judge counts a token that is shown. Right or wrong, it is one too many once the
// limit is reached, or else the answer would still tell the one from the other.
func (g *guesses) judge(from string, shown digest, isRight bool) guessOutcome {
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Since(g.since) >= guessPeriod {
		g.since = time.Now()
		g.wrong = map[netip.Prefix][]digest{}
	}
	network := networkOf(from)
	earlier := g.wrong[network]
	switch {
	case len(earlier) >= maxGuesses:
		return guessTooMany
	case isRight:
		return guessRight
	case slices.Contains(earlier, shown):
		return guessRepeated
	}
	if earlier == nil && len(g.wrong) >= maxGuessers {
		g.forgetOne()
	}
	g.wrong[network] = append(earlier, shown)
	return guessWrong
}

func (g *guesses) forgetOne() {
	for network := range g.wrong {
		delete(g.wrong, network)
		return
	}
}

// networkOf returns an IPv4 address, or the /64 of an IPv6 one, all of which one host may hold.
func networkOf(from string) netip.Prefix {
	address, _ := netip.ParseAddr(hostOf(from)) // all that is no address counts as one
	address = address.Unmap()
	network, _ := address.Prefix(min(address.BitLen(), 64))
	return network
}

func hostOf(from string) string {
	host, _, err := net.SplitHostPort(from)
	if err != nil {
		return from
	}
	return host
}
