package plan

import (
	"slices"
	"testing"
)

var shop = treeOf(`
-- go.mod --
module shop
-- cart/order.go --
package cart

type Order struct {
	Total int
}
-- cart/tax.go --
package cart

func (o Order) Gross() int { return o.Total + tax(o.Total) }

func tax(n int) int { return n / 5 }

func Unrelated() {}
-- cart/tax_test.go --
package cart

func gross(n int) int { return Order{n}.Gross() }

func TestGross(t *testing.T) {
	if gross(10) != 12 {
		t.Fail()
	}
}

func TestUnrelated(t *testing.T) { Unrelated() }

func mustFail(t *testing.T, err error) {
	t.Fatal(err.Error())
}
-- cart/errors.go --
package cart

func (limitError) Error() string { return "over the limit" }
-- web/order.ts --
export class Order {}
-- app/invoice.rb --
class Invoice
  def due
  end
end
`)

func TestExplain(t *testing.T) {
	for _, c := range []struct {
		within, ref, want, related string // want is "" where nothing is found
	}{
		{"", "poing://cart/order.go#Order", "poing://cart/order.go#Order", "poing://cart/tax.go#Order.Gross"},
		{"", "cart/order.go#Total", "poing://cart/order.go#Order.Total", "poing://cart/order.go#Order"},
		{"", "Order.Gross", "poing://cart/tax.go#Order.Gross", "poing://cart/tax.go#tax"},
		{"", "Order", "poing://cart/order.go#Order", "poing://web/order.ts#Order"},
		{"", "Invoice", "poing://app/invoice.rb#Invoice", "poing://app/invoice.rb#Invoice.due"},
		{"", "Grss", "", "poing://cart/tax.go#Order.Gross"},
		{"web", "Order", "poing://web/order.ts#Order", ""},
		{"", "poing://cart/tax.go", "poing://cart/tax.go", "poing://cart/tax.go#Unrelated"},
		{"", "poing://cart/order.go#Order.Totl", "", "poing://cart/order.go#Order.Total"},
		{"", "poing://cart/moved.go#tax", "", "poing://cart/tax.go#tax"},
		{"", "poing://../outside.go", "", ""},
		{"", "", "", ""},
	} {
		e := New(shop).ExplainIn(c.within, c.ref)
		if e.Found != (c.want != "") || e.Found && e.Ref != c.want || c.related != "" && !slices.Contains(e.RelatedRefs, c.related) {
			t.Errorf("%q in %q gave %+v", c.ref, c.within, e)
		}
	}
}
