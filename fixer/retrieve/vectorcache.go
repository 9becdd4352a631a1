package retrieve

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"poing/internal/prune"
)

const (
	maxCacheSize = 48 << 20 // bytes of vectors per model
	maxCacheAge  = 30 * 24 * time.Hour
)

// vector is an embedding at a byte per dimension, which keeps its direction
// closely enough.
type vector []byte

func quantize(values []float32) vector {
	largest := math.SmallestNonzeroFloat64
	for _, value := range values {
		largest = max(largest, math.Abs(float64(value)))
	}
	v := make(vector, len(values))
	for i, value := range values {
		v[i] = byte(int8(math.Round(float64(value) / largest * 127)))
	}
	return v
}

func (v vector) cosine(other vector) float64 {
	var dot, a, b int
	for i := range v {
		x, y := int(int8(v[i])), int(int8(other[i]))
		dot, a, b = dot+x*y, a+x*x, b+y*y
	}
	return float64(dot) / math.Sqrt(max(float64(a)*float64(b), 1))
}

// vectorKey identifies a text by its content.
type vectorKey [16]byte

func keyOf(text string) vectorKey {
	sum := sha256.Sum256([]byte(text))
	return vectorKey(sum[:16])
}

// cachedVector is an entry of the cache's file.
type cachedVector struct {
	Key    vectorKey
	Vector vector
}

// vectorCache is one model's vectors, in one file that is replaced whole. Two
// runs at once may lose each other's additions, which costs only their embedding.
type vectorCache struct {
	file    string
	limit   int
	vectors map[vectorKey]vector
	loaded  []cachedVector
	used    []vectorKey
	changed bool
}

// loadVectors takes a file that is missing or damaged for an empty one.
func loadVectors(dir, model string) *vectorCache {
	c := &vectorCache{limit: maxCacheSize, vectors: map[vectorKey]vector{}}
	if dir == "" {
		return c
	}
	c.file = filepath.Join(dir, fmt.Sprintf("%x.vectors", keyOf(model)))
	file, err := os.Open(c.file)
	if err != nil {
		return c
	}
	defer file.Close()
	_ = os.Chtimes(c.file, time.Now(), time.Now()) // in use, so not to be pruned
	if gob.NewDecoder(bufio.NewReader(file)).Decode(&c.loaded) != nil {
		c.loaded = nil
	}
	for _, entry := range c.loaded {
		c.vectors[entry.Key] = entry.Vector
	}
	return c
}

func (c *vectorCache) get(key vectorKey) vector {
	c.used = append(c.used, key)
	return c.vectors[key]
}

func (c *vectorCache) put(key vectorKey, v vector) {
	c.vectors[key], c.used, c.changed = v, append(c.used, key), true
}

// save keeps the vectors that this run used, then as many older ones as fit.
func (c *vectorCache) save() error {
	if !c.changed || c.file == "" {
		return nil
	}
	keys := c.used
	for _, entry := range c.loaded {
		keys = append(keys, entry.Key)
	}
	var kept []cachedVector
	seen, size := map[vectorKey]bool{}, 0
	for _, key := range keys {
		if v := c.vectors[key]; v != nil && !seen[key] && size+len(key)+len(v) <= c.limit {
			kept, seen[key], size = append(kept, cachedVector{key, v}), true, size+len(key)+len(v)
		}
	}
	if err := c.write(kept); err != nil {
		return fmt.Errorf("caching vectors: %w", err)
	}
	return nil
}

func (c *vectorCache) write(entries []cachedVector) error {
	dir := filepath.Dir(c.file)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(entries); err != nil {
		return err
	}
	if err := renameio.WriteFile(c.file, data.Bytes(), 0o600); err != nil {
		return err
	}
	return prune.Policy{MaxBytes: prune.AnySize, MaxAge: maxCacheAge}.Apply(context.Background(), dir, "*.vectors")
}
