package rank

import (
	"cmp"
	"slices"
)

// signal is one piece of evidence that a file is the one to change.
type signal int

const (
	earlyWords signal = iota
	proseWords
	titleWords
	titleCover
	wordPairs
	nameWords
	nameInTitle
	folderWords
	named
	inFrame
	innerFrame
	depth
	unlikelyRole
	guessedDefinitions
	size

	testVotes
	neighbour
	topPassages
	bestWindow
	bestWideWindow
	definedWords
	definedTitleWords
	namedTypes
	namedBody
	namedMember
	quoted
	quotedMessage
	codeShare
	usedByBest
	usesBest
	signalCount
)

// signals says what each signal is worth: roughly, to draw up the shortlist,
// and then finally. The final weights come from the benchmark "weights",
// which makes a score the logarithm of a chance.
var signals = [signalCount]struct {
	name         string
	rough, final float64
	// If this is set, a value is first divided by it plus the highest value that
	// a source file has. A larger one keeps a weak best from counting in full.
	relative float64
}{
	earlyWords:         {"words, early ones most", 2.5, 0.49, tiny},
	proseWords:         {"words outside code", 1.5, 0.89, tiny},
	titleWords:         {"words of the title", 1, 0.5, tiny},
	titleCover:         {"share of the title", 0.5, 0.7, tiny},
	wordPairs:          {"word pairs", 0.7, 0.5, tiny},
	nameWords:          {"words in the file's name", 1, 0.89, tiny},
	nameInTitle:        {"the file's name in the title", 0.5, 0.41, 0},
	folderWords:        {"words in the folder", 1, 1.2, tiny},
	named:              {"path in the text", 2.5, 1.64, 0},
	inFrame:            {"in a stack trace", 1, 0.56, 0},
	innerFrame:         {"innermost frames", 1, 0.78, 0},
	depth:              {"depth of the folder", -0.1, -0.35, 0},
	unlikelyRole:       {"not the project's own code", -1.3, -1.53, 0},
	guessedDefinitions: {"names after a keyword", 1, 0, 2},
	size:               {"size", 0.25, 0, 0},

	testVotes:         {"paths of matching tests", 0, 0.67, tiny},
	neighbour:         {"best other file of the folder", 0, 0.74, tiny},
	topPassages:       {"best definitions", 0, 1.25, tiny},
	bestWindow:        {"best kilobyte", 0, 0.6, tiny},
	bestWideWindow:    {"best stretch", 0, 0.79, tiny},
	definedWords:      {"words in defined names", 0, 0.81, tiny},
	definedTitleWords: {"title words in defined names", 0, 0.61, tiny},
	namedTypes:        {"defines named types", 0, 1.2, 2},
	namedBody:         {"body of a named definition", 0, 0.65, tiny},
	namedMember:       {"defines a named Type.member", 0, 0.39, 0},
	quoted:            {"holds quoted words", 0, 1.09, 2},
	quotedMessage:     {"holds the error message", 0, 0.78, 2},
	codeShare:         {"code, not comments", 0, 1.08, 0},
	usedByBest:        {"used by the best files", 0, 1.09, 0},
	usesBest:          {"uses the best files", 0, 0.99, 0},
}

const tiny = 1e-9

// scale is the highest value of each signal among some files.
type scale [signalCount]float64

func (highest *scale) value(f *File, s signal) float64 {
	if signals[s].relative == 0 {
		return f.signals[s]
	}
	return min(f.signals[s]/(highest[s]+signals[s].relative), 1)
}

func roughWeight(s signal) float64 { return signals[s].rough }
func finalWeight(s signal) float64 { return signals[s].final }

// order scores files by their signals and sorts them.
func order(files []*File, weight func(signal) float64) (highest scale) {
	anyLikely := slices.ContainsFunc(files, func(f *File) bool { return f.likely() && f.Related })
	for _, f := range files {
		if f.likely() || !anyLikely {
			for s, value := range f.signals {
				highest[s] = max(highest[s], value)
			}
		}
	}
	for _, f := range files {
		f.Score = 0
		for s := range signalCount {
			f.Score += weight(s) * highest.value(f, s)
		}
	}
	slices.SortFunc(files, func(a, b *File) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Path, b.Path)) })
	return highest
}

// SignalNames describes the values that Evidence returns.
func SignalNames() (names []string) {
	for _, s := range signals {
		if s.final != 0 {
			names = append(names, s.name)
		}
	}
	return names
}

// Evidence returns the values that a shortlisted file's score is a weighted sum of.
func (r Ranking) Evidence(f *File) (values []float64) {
	for s := range signalCount {
		if signals[s].final != 0 {
			values = append(values, r.highest.value(f, s))
		}
	}
	return values
}
