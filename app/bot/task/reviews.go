package task

import (
	"fmt"
	"slices"

	"poing/app/bot/mark"
	"poing/app/github"
	"poing/fixer"
	"poing/internal/lazy"
	"poing/internal/markdown"
	"poing/webhook"
)

const maxReviews = 10

// ReviewKey is the key of the finding that holds a review's body, and its name in a [mark.Read] line.
func ReviewKey(id int64) string { return fmt.Sprint("review-", id) }

func (r *reader) holdsCommand(review github.Review) bool {
	return r.req.Trigger == webhook.ByReview && review.ID == r.req.CommentID
}

var onlyPraise = lazy.Regexp(`(?i)^(?:\b(?:lgtm|looks (?:good|great|fine)(?: to me)?|thanks?(?: you)?|(?:nice|great|good)(?: work| job)?|ship it|approved?)\b|:\+?\w+:|\+1|[^\pL\pN])*$`)

// isRemark reports whether a review says something without requesting changes.
func isRemark(review github.Review) bool {
	return !review.RequestsChanges && !review.Dismissed && !onlyPraise().MatchString(review.Body)
}

// standingReviews returns the reviews whose bodies may ask for something. All
// stand until their author approves, and a remark only until a run has dealt with it.
func (r *reader) standingReviews(reviews []github.Review, conversation []github.Comment) []github.Review {
	dealtWith := func(review github.Review) bool {
		// A bare command makes no finding, so no run marks it.
		bare := !r.holdsCommand(review) && onlyPraise().MatchString(r.lessCommand(review.Body))
		return bare || slices.ContainsFunc(conversation, func(c github.Comment) bool {
			return mark.Ours(c, r.self) && mark.Has(c, mark.Read.Line(ReviewKey(review.ID)))
		})
	}
	var standing []github.Review
	for _, review := range reviews {
		if r.unseen(review.Comment) {
			continue
		}
		if review.Approves || review.Dismissed {
			standing = slices.DeleteFunc(standing, func(s github.Review) bool { return s.Author == review.Author })
		}
		if review.RequestsChanges || isRemark(review) && !dealtWith(review) {
			standing = append(standing, review)
		}
	}
	return standing
}

func (r *reader) addReviews(t *Task, reviews []github.Review) {
	for i, review := range reviews {
		body := r.lessCommand(review.Body)
		if r.holdsCommand(review) {
			// Its instructions are a finding of their own.
			body, r.req.Preface = r.req.Preface, ""
		}
		place := "Review by " + review.Author
		switch {
		case onlyPraise().MatchString(markdown.Visible(body)):
		case !r.trusts(review.Comment):
			t.skip(place, review.URL, ByStranger)
		case r.altered(review.Comment):
			t.skip(place, review.URL, EditedSince)
		case i < len(reviews)-maxReviews && !review.RequestsChanges:
			t.skip(place, review.URL, TooManyReviews)
		default:
			var said transcript
			r.add(&said, review.Comment, body)
			t.add(fixer.Finding{
				Key: ReviewKey(review.ID), Origin: fixer.FromReview, Title: place,
				Text: said.text(), WriterText: said.writerText(), ByApp: review.ByBot,
			}, review.URL)
		}
	}
}
