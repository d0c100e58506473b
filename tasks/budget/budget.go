// Package budget keeps what has been charged to each thing that can have a spending limit, and shares out what remains.
//
// An account is a pair of the store's counters, for money and for tokens. Before an attempt starts, Reserve
// works out what it may spend within every limit above it. Once it has ended, Charge adds what it did spend.
// Which limits and accounts those are is for lifecycle to say.
package budget

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
)

// Amount is money and tokens. As a limit, a part that is zero sets none.
type Amount tasks.Budget

// Of returns a usage as a budget counts it.
func Of(u tasks.Usage) Amount { return Amount{u.USD, u.InputTokens + u.OutputTokens} }

// IsZero reports whether a sets no limit.
func (a Amount) IsZero() bool { return a == Amount{} }

// Plus returns a sum.
func (a Amount) Plus(b Amount) Amount { return Amount{round(a.USD + b.USD), a.Tokens + b.Tokens} }

// Minus returns a difference, which is never below zero.
func (a Amount) Minus(b Amount) Amount {
	return Amount{max(0, round(a.USD-b.USD)), max(0, a.Tokens-b.Tokens)}
}

// Share returns one of n equal parts, which is not zero where a is not.
func (a Amount) Share(n int) Amount {
	return Amount{math.Ceil(a.USD*nano/float64(n)) / nano, (a.Tokens + int64(n) - 1) / int64(n)}
}

// Reaches reports whether a is all of a limit, or more.
func (a Amount) Reaches(limit Amount) bool {
	return limit.USD > 0 && a.USD >= limit.USD || limit.Tokens > 0 && a.Tokens >= limit.Tokens
}

// Passes reports whether a is more than a limit.
func (a Amount) Passes(limit Amount) bool {
	return limit.USD > 0 && a.USD > limit.USD || limit.Tokens > 0 && a.Tokens > limit.Tokens
}

// Within returns the parts of a that a limit counts.
func (a Amount) Within(limit Amount) Amount {
	if limit.USD == 0 {
		a.USD = 0
	}
	if limit.Tokens == 0 {
		a.Tokens = 0
	}
	return a
}

func (a Amount) String() string {
	var parts []string
	if a.USD > 0 {
		parts = append(parts, fmt.Sprintf("$%g", math.Round(a.USD*1e6)/1e6))
	}
	if a.Tokens > 0 {
		parts = append(parts, fmt.Sprintf("%d tokens", a.Tokens))
	}
	return cmp.Or(strings.Join(parts, " and "), "nothing")
}

const nano = 1e9

// round keeps three tenths equal to three times one tenth.
func round(usd float64) float64 { return math.Round(usd*nano) / nano }

// Day names the account of the day that a time is in, on this machine's clock.
func Day(t time.Time) string { return t.Local().Format(time.DateOnly) }

// Tomorrow returns when the next day begins.
func Tomorrow(t time.Time) time.Time {
	year, month, day := t.Local().Date()
	return time.Date(year, month, day+1, 0, 0, 0, 0, time.Local)
}

// Charge adds to an account, which is named by a day or by the id of a task, an agent or a run.
func Charge(tx *store.Tx, account string, a Amount) error {
	return cmp.Or(store.Count(tx, "charged."+account+"/usd", int64(math.Round(a.USD*nano))), store.Count(tx, "charged."+account+"/tokens", a.Tokens))
}

// Charged returns the total of an account.
func Charged(tx *store.Tx, account string) (Amount, error) {
	c, err := store.Counters(tx, "charged."+account+"/")
	return Amount{float64(c["usd"]) / nano, c["tokens"]}, err
}

// Room is where a limit stands.
type Room struct {
	Limit Amount
	// Taken is what has been charged, and what running attempts have reserved.
	Taken Amount
}

// Reserve returns what an attempt may spend: wanted, in each part where that is set and within every limit, and else the least of
// its shares of the rooms. A share is what remains split among sharers, but no less than the limit split among most.
// If a room cannot give that, it returns the room's index, and otherwise -1.
func Reserve(wanted Amount, rooms []Room, sharers, most int) (reserved Amount, full int) {
	for _, room := range rooms { // it could never be given that much at once
		wanted = Amount{zeroIfAbove(wanted.USD, room.Limit.USD), zeroIfAbove(wanted.Tokens, room.Limit.Tokens)}
	}
	reserved = wanted
	for i, room := range rooms {
		if room.Taken.Reaches(room.Limit) || room.Taken.Plus(wanted).Passes(room.Limit) {
			return Amount{}, i
		}
		left, floor := room.Limit.Minus(room.Taken), room.Limit.Share(max(1, sharers, most))
		share := left.Share(max(1, sharers))
		if wanted.USD == 0 {
			reserved.USD = lowerLimit(reserved.USD, min(left.USD, max(share.USD, floor.USD)))
		}
		if wanted.Tokens == 0 {
			reserved.Tokens = lowerLimit(reserved.Tokens, min(left.Tokens, max(share.Tokens, floor.Tokens)))
		}
	}
	return reserved, -1
}

func zeroIfAbove[N int64 | float64](n, limit N) N {
	if limit > 0 && n > limit {
		return 0
	}
	return n
}

// lowerLimit returns the lower of two limits, where zero is none.
func lowerLimit[N int64 | float64](a, b N) N { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// Capped returns a, lowered to a limit.
func (a Amount) Capped(limit Amount) Amount {
	return Amount{lowerLimit(a.USD, limit.USD), lowerLimit(a.Tokens, limit.Tokens)}
}

// fallbackPrice is a high price for a token, in dollars, for a runtime that has never told one.
const fallbackPrice = 20 / 1e6

// Observe notes what some of a runtime's tokens really cost.
func Observe(tx *store.Tx, runtime string, a Amount) error {
	return Charge(tx, priceAccount(runtime), a)
}

// Guess returns a cost that errs high for tokens whose cost was not told: twice what the runtime's have cost so far.
func Guess(tx *store.Tx, runtime string, tokens int64) (usd float64, err error) {
	seen, err := Charged(tx, priceAccount(runtime))
	if seen.Tokens == 0 {
		return float64(tokens) * fallbackPrice, err
	}
	return 2 * float64(tokens) * seen.USD / float64(seen.Tokens), err
}

func priceAccount(runtime string) string { return "rate:" + hex.EncodeToString([]byte(runtime)) }
