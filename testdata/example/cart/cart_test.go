package cart

import "testing"

func TestLargeOrdersGetADiscount(t *testing.T) {
	if got := Discount(Order{Items: 3, Total: 5000}); got != 500 {
		t.Errorf("got %d, want 500", got)
	}
}

func TestSmallOrdersGetNone(t *testing.T) {
	if got := Discount(Order{Items: 2, Total: 5000}); got != 0 {
		t.Errorf("got %d, want 0", got)
	}
}
