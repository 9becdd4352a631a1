package catalog

import (
	"fmt"
	"sync/atomic"

	"poing/providers/internal/price"
)

// CheckPrice says what is wrong with a value of --price, if anything.
func CheckPrice(text string) error {
	_, err := price.Parse(text)
	return err
}

// givenPrice returns the operator's price for the first model, or nil.
func givenPrice(text string) (*price.Price, error) {
	if text == "" {
		return nil, nil
	}
	given, err := price.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("the price %q is not usable; %w", text, err)
	}
	return &given, nil
}

// unpriced remembers that a model answered whose price is not known.
type unpriced struct {
	note   atomic.Pointer[string]
	capped bool
	notify func(string)
}

func (u *unpriced) add(model string) {
	note := fmt.Sprintf("The price of %s is not known, so no cap on cost applies to it; give the price with --price.", model)
	if u.note.CompareAndSwap(nil, &note) && u.capped {
		u.notify(note)
	}
}

// CostNote says that a cap on cost could not be applied to the answers so far.
// It is "" if each had a price.
func (c Connection) CostNote() string {
	if c.unpriced == nil || c.unpriced.note.Load() == nil {
		return ""
	}
	return *c.unpriced.note.Load()
}
