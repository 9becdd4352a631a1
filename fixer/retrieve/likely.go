package retrieve

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"

	"poing/fixer/retrieve/rank"
)

// Code in the first prompt is paid for on every call, and saves a call only
// if the fix needs no other.
const (
	maxLikely        = 5_000 // bytes of code that only the ranking speaks for
	leastWorth       = 0.06  // the chance that a kilobyte of it must have
	leastChance      = 0.3   // that all of it must have, or else the map goes alone
	trifle           = 500   // bytes that are shown even so
	maxLikelyImports = 800   // bytes
)

// Of a comment or string of over longProse lines, only the first keptProse are shown.
const longProse, keptProse = 12, 3

// spot is a passage that a fix may change.
type spot struct {
	rank.Spot
	page *page
}

// spots returns the passages of the best files, the likeliest first.
func (s *selection) spots(ranking rank.Ranking) (spots []spot) {
	var suspects []rank.Suspect
	pages := map[string]*page{}
	for _, f := range likelyFiles(ranking.Files) {
		if p, err := s.open(f.Path); err == nil {
			pages[f.Path] = p
			suspects = append(suspects, rank.Suspect{File: f.File, Chance: f.chance, Passages: rank.Passages(p.content, p.syms), Code: p.code()})
		}
	}
	for _, found := range ranking.Spots(suspects) {
		spots = append(spots, spot{found, pages[found.Path]})
	}
	slices.SortStableFunc(spots, func(a, b spot) int { return cmp.Compare(b.Chance, a.Chance) })
	return spots
}

// worthShowing picks the spots that are worth their length, or none if they are unlikely to be all that a fix needs.
func worthShowing(spots []spot, room int) (picked []spot) {
	worth, size, chance := make([]float64, len(spots)), 0, 0.0
	for i, spot := range spots {
		if worth[i] = spot.Chance / math.Pow(float64(spot.size()+100)/1000, 0.6); spot.Crashed {
			worth[i]++
		}
	}
	for _, i := range bestFirst(worth) {
		if spot := spots[i]; worth[i] >= leastWorth && size+spot.size() <= room {
			picked, size, chance = append(picked, spot), size+spot.size(), chance+spot.Chance
		}
	}
	if chance < leastChance && size > trifle && !picked[0].Crashed {
		return nil
	}
	return picked
}

// showLikely shows the spots that are worth it, and then completes the
// likeliest file: all of it if little is left, or else its imports.
func (s *selection) showLikely(spots []spot) {
	picked := worthShowing(spots, min(maxLikely, s.left))
	if len(picked) == 0 {
		return
	}
	for _, spot := range picked {
		s.showCode(spot.page, spot.First, spot.Last)
		s.showHeadings(spot.page, spot.Last)
	}
	p := spots[0].page
	s.within(maxLikelyImports, func() {
		if !s.show(p, 1, len(p.lines)) && p.isShown() {
			s.showImports(p)
		}
	})
}

// showCode shows some lines less their long prose, and reports whether all of that fitted.
func (s *selection) showCode(p *page, first, last int) bool {
	all := true
	for _, part := range p.withoutProse(max(first, 1), min(last, len(p.lines))) {
		all = s.show(p, part[0], part[1]) && all
	}
	return all
}

// withoutProse returns the first and last lines of what is left of some lines without their long prose.
func (p *page) withoutProse(first, last int) (parts [][2]int) {
	prose := 0
	for line := first; line <= last; line++ {
		if len(bytes.Trim(p.code()[line-1], " \t\r\n\"'")) == 0 {
			prose++
			continue
		}
		if prose > longProse {
			parts, first = append(parts, [2]int{first, line - prose + keptProse - 1}), line-1
		}
		prose = 0
	}
	if prose > longProse {
		return append(parts, [2]int{first, last - prose + keptProse})
	}
	return append(parts, [2]int{first, last})
}

func (s spot) size() (size int) {
	for _, part := range s.page.withoutProse(s.First, s.Last) {
		for _, line := range s.page.lines[part[0]-1 : part[1]] {
			size += len(line)
		}
	}
	return size
}

// likelyNames returns the names of the likeliest definitions and of their types.
func likelyNames(spots []spot) (names []string) {
	for _, spot := range spots[:min(len(spots), 3)] {
		names = append(names, strings.Split(spot.Symbol.FullName(), ".")...)
	}
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return len(name) < 4 })
}
