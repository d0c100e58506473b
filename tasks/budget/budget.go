// Package budget records what has been charged to each account that can have a spending limit, and divides up what remains.
//
// An account is a pair of the store's counters, for money and for tokens. Before an attempt starts, Reserve
// works out what it may spend within all of its limits. After the attempt, Charge adds what it did spend.
// Package lifecycle decides which limits and accounts apply.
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

// Amount is money and tokens. In a limit, a zero field means no limit.
type Amount tasks.Budget

// Least is the smallest limit, since zero is none.
var Least = Amount{USD: 1 / nano, Tokens: 1}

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

// Share returns one of n equal parts, rounded up so that a nonzero field stays nonzero.
func (a Amount) Share(n int) Amount {
	return Amount{math.Ceil(a.USD*nano/float64(n)) / nano, (a.Tokens + int64(n) - 1) / int64(n)}
}

// Part returns one of n equal parts, rounded down so that all of them fit in a. A nonzero field stays nonzero.
func (a Amount) Part(n int) Amount {
	return Amount{max(math.Floor(a.USD*nano/float64(n))/nano, min(a.USD, Least.USD)), max(a.Tokens/int64(n), min(a.Tokens, Least.Tokens))}
}

// Reaches reports whether a is at or above a limit.
func (a Amount) Reaches(limit Amount) bool {
	return limit.USD > 0 && a.USD >= limit.USD || limit.Tokens > 0 && a.Tokens >= limit.Tokens
}

// Exceeds reports whether a is more than a limit.
func (a Amount) Exceeds(limit Amount) bool {
	return limit.USD > 0 && a.USD > limit.USD || limit.Tokens > 0 && a.Tokens > limit.Tokens
}

// Within zeroes the fields of a that limit does not restrict.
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

// round removes floating-point error, so that 0.1+0.1+0.1 equals 0.3.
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
	if err := store.AddToCounter(tx, "charged."+account+"/usd", int64(math.Round(a.USD*nano))); err != nil {
		return err
	}
	return store.AddToCounter(tx, "charged."+account+"/tokens", a.Tokens)
}

// Charged returns the total of an account.
func Charged(tx *store.Tx, account string) (Amount, error) {
	c, err := store.Counters(tx, "charged."+account+"/")
	return Amount{float64(c["usd"]) / nano, c["tokens"]}, err
}

// SetLimit stores the limit of an account that has no record to hold it.
func SetLimit(tx *store.Tx, account string, limit Amount) error {
	earlier, err := Limit(tx, account)
	if err != nil {
		return err
	}
	return Charge(tx, "limit:"+account, Amount{limit.USD - earlier.USD, limit.Tokens - earlier.Tokens})
}

// Limit returns what SetLimit stored, or zero.
func Limit(tx *store.Tx, account string) (Amount, error) { return Charged(tx, "limit:"+account) }

// Balance is a limit and how much of it is used.
type Balance struct {
	Limit Amount
	// Used is what has been charged, and what running attempts have reserved.
	Used Amount
}

// Reserve returns what an attempt may spend. For each of dollars and tokens, that is wanted, if it is set and no larger than
// any limit. Otherwise it is the attempt's smallest share of the balances. A share is what remains divided by sharers, but
// at least the limit divided by maxSharers. exhausted is the index of a balance that cannot cover the attempt, or -1.
func Reserve(wanted Amount, balances []Balance, sharers, maxSharers int) (reserved Amount, exhausted int) {
	for _, b := range balances { // an amount above a limit could never be reserved at once
		wanted = Amount{zeroIfAbove(wanted.USD, b.Limit.USD), zeroIfAbove(wanted.Tokens, b.Limit.Tokens)}
	}
	reserved = wanted
	for i, b := range balances {
		if b.Used.Reaches(b.Limit) || b.Used.Plus(wanted).Exceeds(b.Limit) {
			return Amount{}, i
		}
		left, floor := b.Limit.Minus(b.Used), b.Limit.Share(max(1, sharers, maxSharers))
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

// fallbackPrice is a deliberately high price per token, in dollars, for a runtime that has never reported a cost.
const fallbackPrice = 20 / 1e6

// weighted counts a cached token as a tenth of another, which is about what providers charge.
func weighted(u tasks.Usage) int64 {
	return u.InputTokens - u.CachedTokens + u.CachedTokens/10 + u.OutputTokens
}

// RecordCost records what some of a runtime's tokens really cost.
func RecordCost(tx *store.Tx, runtime string, u tasks.Usage) error {
	return Charge(tx, priceAccount(runtime), Amount{u.USD, weighted(u)})
}

// EstimateCost returns a high estimate for tokens whose cost was not reported: twice the runtime's mean price so far.
func EstimateCost(tx *store.Tx, runtime string, u tasks.Usage) (usd float64, err error) {
	tokens := weighted(u)
	seen, err := Charged(tx, priceAccount(runtime))
	if seen.Tokens == 0 {
		return float64(tokens) * fallbackPrice, err
	}
	return 2 * float64(tokens) * seen.USD / float64(seen.Tokens), err
}

func priceAccount(runtime string) string { return "price:" + hex.EncodeToString([]byte(runtime)) }
