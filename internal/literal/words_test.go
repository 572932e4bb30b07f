package literal

import (
	"strings"
	"testing"
)

// Saved models depend on these.
func TestWordsAndTagsAreCutAsTheFormatSays(t *testing.T) {
	for got, want := range map[string]string{
		strings.Join(Words("WIN £900! Don't wait—Ｃafe\u0301 no.7 👍网络"), "|"):         "win|£|900|don|t|wait|café|no|7|👍|网|络",
		strings.Join(Tags(`["Air  Con", 'c++' 'sci-fi'];; Pool|{x}`+"\nlast "), "/"): "air con/c++/sci-fi/pool/x/last",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
