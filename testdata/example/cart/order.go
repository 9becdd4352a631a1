// Package cart prices a shop's orders.
package cart

// Order is what a customer is about to buy. Amounts are in cents.
type Order struct {
	Items int
	Total int
}
