package seal

import "testing"

func TestOnlyWhatWasSealedOpens(t *testing.T) {
	key := NewKey("test", "token")
	sealed := Seal(key, "Zoë. O'Neil")
	if name, isGenuine := Open[string](key, sealed); !isGenuine || name != "Zoë. O'Neil" {
		t.Errorf("got %q, %v", name, isGenuine)
	}
	for _, other := range []Key{NewKey("test", "rotated"), NewKey("other", "token"), NewKey("test", "tok", "en"), NewKey("test")} {
		if _, isGenuine := Open[string](other, sealed); isGenuine {
			t.Error("another key opened it")
		}
	}
	for i := range sealed {
		for _, altered := range []string{sealed[:i], sealed[:i] + string(sealed[i]^1) + sealed[i+1:]} {
			if name, isGenuine := Open[string](key, altered); isGenuine || name != "" {
				t.Errorf("%q passed for %q", altered, sealed)
			}
		}
	}
}
