package infer

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/internal/literal"
	"github.com/mercer/mercer/internal/privacy"
)

var textName = regexp.MustCompile(`(?i)desc|title|text|message|memo|comment|note|subject|product|item|summary|review|body|query`)

// sample returns the starts of some of the column's different spellings, from all over it.
func (c *Cells) sample() (some []string) {
	const most, longest = 5000, 2000
	all := c.Distinct()
	for i := range min(most, len(all)) {
		text := all[i*len(all)/min(most, len(all))]
		some = append(some, text[:min(len(text), longest)])
	}
	return some
}

// tags finds lists whose items come again in other lists. Those of "Smith, Ann" or "York, UK" keep their number and their places.
func tags(c *Cells) (Kind, error) {
	if 10*c.Other <= c.Numeric {
		return "", nil
	}
	sample := c.sample()
	uses, places, lengths := map[string]int{}, map[string]int{}, map[int]int{}
	items, moved, repeated, long := 0, 0, 0, 0
	for _, spelling := range sample {
		list := literal.Tags(spelling)
		items, lengths[len(list)] = items+len(list), lengths[len(list)]+1
		for place, tag := range list {
			if uses[tag]++; uses[tag] > 1 && places[tag] != place {
				moved++
			}
			places[tag] = place
		}
	}
	for tag, count := range uses {
		if count >= privacy.Crowd {
			repeated += count
		}
		if strings.Count(tag, " ") >= 3 {
			long += count
		}
	}
	varied := 10*slices.Max(append(slices.Collect(maps.Values(lengths)), 0)) < 9*len(sample) && 20*moved > items
	// A pair such as LHR|AMS means something else the other way round.
	shuffled := 5*moved > items && items >= 3*len(sample)
	bracketed := mostly(sample, func(text string) bool { return strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") })
	if 3*repeated < 2*items || 2*long > items || !varied && !shuffled && !bracketed || mostly(sample, literal.IsTime) {
		return "", nil
	}
	c.Warn("%s is read as lists of tags: %s takes each list as a whole", c.Subject(), option.Categorical)
	return Tags, nil
}

// freeText finds phrases that seldom repeat, and are not the names of people.
func freeText(c *Cells) (Kind, error) {
	const phrase, name, sentence, manySentences = 1.5, 4.5, 6, 100 // words on average, and different values
	sample := c.sample()
	words, capitalised := countWords(sample)
	length := words / float64(len(sample))
	names := personName.MatchString(c.Name) && length < sentence || capitalised > 0.9*words && length < name && !varyInLength(sample)
	if len(sample) <= FewValues || length < phrase || mostly(sample, looksLikeDate) || names && !textName.MatchString(c.Name) ||
		5*c.rare() < c.Present() && (length < name || len(sample) <= manySentences) {
		return "", nil
	}
	c.Warn("%s is read as free text, by its words: %s leaves it out", c.Subject(), option.Ignore)
	return Text, nil
}

// varyInLength tells lists of capitalised words, of which some have one and many have several, from names.
func varyInLength(texts []string) bool {
	lengths := lists.Map(texts, func(text string) int { return len(literal.Words(text)) })
	return slices.Contains(lengths, 1) && 3*lists.Count(lengths, func(n int) bool { return n >= 3 }) > len(texts) &&
		len(lists.Distinct(literal.Words(strings.Join(texts, " ")))) < len(texts)/2
}

// countWords counts those of letters alone, which an address such as ann@example.org or a code has none of.
func countWords(texts []string) (words, capitalised float64) {
	isGap := func(char rune) bool { return unicode.IsSpace(char) || strings.ContainsRune("/+,;|", char) }
	isForeign := func(char rune) bool {
		return !unicode.IsLetter(char) && !unicode.IsMark(char) && !strings.ContainsRune("'’-", char)
	}
	for _, text := range texts {
		for word := range strings.FieldsFuncSeq(text, isGap) {
			letters := []rune(strings.TrimFunc(word, unicode.IsPunct))
			if unspaced := lists.Count(letters, literal.IsUnspaced); unspaced > 0 {
				words += float64(unspaced) / 3
			} else if len(letters) > 0 && !slices.ContainsFunc(letters, isForeign) && !strings.Contains(text, "://") {
				if words++; unicode.IsUpper(letters[0]) && (len(letters) == 1 || slices.ContainsFunc(letters, unicode.IsLower)) {
					capitalised++
				}
			}
		}
	}
	return words, capitalised
}

// rare counts the rows whose value fewer than a crowd have.
func (c *Cells) rare() (rows int) {
	for spelling, count := range c.Uses() {
		if spelling != "" && count < privacy.Crowd {
			rows += count
		}
	}
	return rows
}
