package config

import "slices"

// NeedsRestart lists the keys that differ in newer, and that a reload does not take up.
func (c *Config) NeedsRestart(newer *Config) []string {
	names := needingRestart(c.keys(), newer.keys())
	slices.Sort(names)
	return names
}

// needingRestart compares the same keys of two configs. It names a section as a
// whole, unless a reload takes up a part of it.
func needingRestart(older, newer []Key) []string {
	var names []string
	for i, k := range older {
		switch {
		case k.isReloaded || !differ(k, newer[i]):
			continue
		case k.isPartlyReloaded():
			for _, inner := range needingRestart(k.Shape.Keys, newer[i].Shape.Keys) {
				names = append(names, k.Name+"."+inner)
			}
		default:
			names = append(names, k.Name)
		}
	}
	return names
}

func (k Key) isPartlyReloaded() bool {
	return slices.ContainsFunc(k.Shape.Keys, func(inner Key) bool { return inner.isReloaded })
}

func differ(a, b Key) bool {
	if a.Shape.Form != FormSection {
		return a.current() != b.current()
	}
	same := func(a, b Key) bool { return !differ(a, b) }
	return !slices.EqualFunc(a.Shape.Keys, b.Shape.Keys, same)
}
