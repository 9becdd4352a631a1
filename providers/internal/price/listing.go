package price

import (
	"slices"
	"sync"

	"charm.land/catwalk/pkg/catwalk"
	"charm.land/catwalk/pkg/embedded"
)

// catalogue is built into the program, and parsed when it is first needed.
var catalogue = sync.OnceValue(embedded.GetAll)

// A Listing is the ids under which the catalogue has a provider. It may be empty.
type Listing []catwalk.InferenceProvider

// Entry is what the catalogue knows of a model.
type Entry struct {
	Price  Price
	Priced bool
	Window int
	Sees   bool
}

// Find returns the model that is listed under name, letter for letter.
func (l Listing) Find(name string) (Entry, bool) {
	if len(l) == 0 {
		return Entry{}, false
	}
	for _, provider := range catalogue() {
		if !slices.Contains(l, provider.ID) {
			continue
		}
		if i := slices.IndexFunc(provider.Models, func(m catwalk.Model) bool { return m.ID == name }); i >= 0 {
			return entry(provider.Models[i]), true
		}
	}
	return Entry{}, false
}

// entry tells the two cache prices apart by their size, since the catalogue has
// them in either field: a read costs less than plain input, and a write up to twice as much.
func entry(m catwalk.Model) Entry {
	p := Price{In: m.CostPer1MIn, Cached: m.CostPer1MIn, Out: m.CostPer1MOut, CacheWrite: m.CostPer1MIn * writeFactor}
	for _, dollars := range []float64{m.CostPer1MInCached, m.CostPer1MOutCached} {
		if dollars > 0 && dollars < p.In {
			p.Cached = min(p.Cached, dollars)
		} else if dollars > p.In && dollars <= 2*p.In {
			p.CacheWrite = dollars
		}
	}
	return Entry{Price: p, Priced: p.In > 0 && p.Out > 0, Window: int(m.ContextWindow), Sees: m.SupportsImages}
}
