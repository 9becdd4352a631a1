package cart

// Discount is ten percent of an order of three items or more.
func Discount(order Order) int {
	if order.Items < 3 {
		return 0
	}
	return order.Totl / 10
}
