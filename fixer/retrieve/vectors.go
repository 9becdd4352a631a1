package retrieve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"poing/fixer/retrieve/rank"
	"poing/internal/symbols"
	"poing/providers"
)

const (
	maxEmbedded   = 2000  // the most files, from the top of the lexical ranking, that vectors speak for
	contenders    = 10    // the files whose best passages are embedded first
	leaders       = 5     // the files that vectors never push out
	firstPassages = 3     // of each contender
	maxChunk      = 1_000 // bytes of a passage or of the text that are embedded
	minChunk      = 80    // bytes; a shorter passage means too little
	batchSize     = 16    // few enough for a model on a CPU, and enough for each contender's best
	maxBatches    = 8     // in one run; later runs go on from there

	patience     = 3 * time.Second  // after which no further batch is started
	embedTimeout = 60 * time.Second // after which ranking goes on without

	// vectorWeight is what one standard deviation of similarity adds to a
	// score. It decides close calls, and leaves clear evidence standing.
	vectorWeight = 0.4
)

// chunk is a passage as it is embedded.
type chunk struct {
	file *rank.File
	text string
	key  vectorKey
	turn int // lower is embedded sooner
}

// addVectors re-orders a ranking by how close each file's nearest passage is to
// the text. It embeds only a few batches of new passages, the likeliest first,
// and uses those that earlier runs cached. If embedding fails, the ranking is
// left as it was.
func (r *Retriever) addVectors(ctx context.Context, ranking rank.Ranking, text string) error {
	if len(ranking.Files) < 2 || strings.TrimSpace(text) == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, embedTimeout)
	defer cancel()
	query, err := r.embed(ctx, providers.Query, []string{text})
	if err != nil {
		return fmt.Errorf("ranking without embeddings: %w", err)
	}
	chunks, cache := r.chunks(ctx, ranking), loadVectors(r.opts.VectorDir, r.opts.Embedder.Name())
	if err := r.embedMissing(ctx, chunks, cache, len(query[0])); err != nil {
		return errors.Join(fmt.Errorf("ranking without embeddings: %w", err), cache.save())
	}
	similarity := map[*rank.File]float64{}
	for _, c := range chunks {
		if v := cache.get(c.key); len(v) == len(query[0]) {
			if old, ok := similarity[c.file]; !ok || v.cosine(query[0]) > old {
				similarity[c.file] = v.cosine(query[0])
			}
		}
	}
	fuse(ranking.Files, similarity)
	return cache.save()
}

// chunks cuts up the ranked files, and orders the pieces for embedding.
func (r *Retriever) chunks(ctx context.Context, ranking rank.Ranking) (chunks []chunk) {
	for n, f := range ranking.Files[:min(len(ranking.Files), maxEmbedded)] {
		if n >= contenders && !f.IsSource() || ctx.Err() != nil {
			continue
		}
		content, err := r.tree.shown(f.Path)
		if err != nil {
			continue
		}
		passages := []rank.Passage{{Text: content}}
		if len(content) > maxChunk {
			passages = slices.DeleteFunc(rank.Passages(content, symbols.Scan(f.Path, content)), func(p rank.Passage) bool { return len(p.Text) < minChunk })
		}
		scores := make([]float64, len(passages))
		if n < contenders {
			scores = ranking.ScorePassages(passages)
		}
		for place, i := range bestFirst(scores) {
			text := f.Path + " " + passages[i].Symbol.FullName() + "\n" + string(passages[i].Text)
			turn := firstPassages + n
			if n < contenders && place < firstPassages {
				turn = place
			}
			chunks = append(chunks, chunk{f, text, keyOf(text), turn})
		}
	}
	slices.SortStableFunc(chunks, func(a, b chunk) int { return cmp.Compare(a.turn, b.turn) })
	return chunks
}

// gist drops the indentation and what an embedder would not read.
func gist(text string) string {
	text = strings.Join(strings.Fields(text[:min(len(text), 3*maxChunk)]), " ")
	return strings.ToValidUTF8(text[:min(len(text), maxChunk)], "")
}

func (r *Retriever) embedMissing(ctx context.Context, chunks []chunk, cache *vectorCache, size int) error {
	missing := slices.DeleteFunc(slices.Clone(chunks), func(c chunk) bool { return len(cache.get(c.key)) == size })
	start := time.Now()
	for batch := range slices.Chunk(missing[:min(len(missing), maxBatches*batchSize)], batchSize) {
		if time.Since(start) > patience {
			break
		}
		texts := make([]string, len(batch))
		for i, c := range batch {
			texts[i] = c.text
		}
		vectors, err := r.embed(ctx, providers.Document, texts)
		if err != nil {
			return err
		}
		for i, c := range batch {
			cache.put(c.key, vectors[i])
		}
	}
	return nil
}

func (r *Retriever) embed(ctx context.Context, purpose providers.Purpose, texts []string) ([]vector, error) {
	for i, text := range texts {
		texts[i] = gist(r.opts.Redact(text))
	}
	raw, err := r.opts.Embedder.Embed(ctx, purpose, texts)
	if err != nil {
		return nil, err
	}
	if len(raw) != len(texts) || slices.ContainsFunc(raw, func(v []float32) bool { return len(v) == 0 }) {
		return nil, fmt.Errorf("%s did not return a vector for each text", r.opts.Embedder.Name())
	}
	vectors := make([]vector, len(raw))
	for i := range raw {
		vectors[i] = quantize(raw[i])
	}
	return vectors, nil
}

// fuse adds each file's similarity, measured against that of the contenders, to
// its score. A file with no vector yet counts as one of the least similar. The
// lexical leaders may change places, but no other file passes them.
func fuse(files []*rank.File, similarity map[*rank.File]float64) {
	var n, sum, squares float64
	for _, f := range files[:min(len(files), contenders)] {
		if s, ok := similarity[f]; ok {
			n, sum, squares = n+1, sum+s, squares+s*s
		}
	}
	if n < 2 {
		return
	}
	mean := sum / n
	deviation := max(math.Sqrt(max(squares/n-mean*mean, 0)), 0.02)
	leading, floor := map[*rank.File]bool{}, math.Inf(1)
	for _, f := range files {
		closeness := -1.5
		if s, ok := similarity[f]; ok {
			closeness = min(max((s-mean)/deviation, -1.5), 4)
		}
		f.Score += vectorWeight * closeness
		if f.Related && len(leading) < leaders {
			leading[f], floor = true, min(floor, f.Score)
		}
		f.Related = f.Related || closeness > 0.5
	}
	byScore := func(a, b *rank.File) int { return cmp.Compare(b.Score, a.Score) }
	slices.SortStableFunc(files, byScore)
	for _, f := range files {
		if !leading[f] {
			f.Score = min(f.Score, floor-0.01)
		}
	}
	slices.SortStableFunc(files, byScore)
}
