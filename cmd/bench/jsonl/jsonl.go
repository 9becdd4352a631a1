// Package jsonl reads and writes files that hold one JSON value a line.
package jsonl

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
)

// Read returns all the rows of a file.
func Read[T any](name string) (rows []T, err error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for decoder := json.NewDecoder(file); decoder.More(); {
		var row T
		if err := decoder.Decode(&row); err != nil {
			return nil, fmt.Errorf("reading row %d of %s: %w", len(rows)+1, name, err)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// Write replaces a file with rows.
func Write[T any](name string, rows []T) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(file)
	for _, row := range rows {
		err = errors.Join(err, encoder.Encode(row))
	}
	return errors.Join(err, file.Close())
}
