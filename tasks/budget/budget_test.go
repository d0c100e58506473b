package budget_test

import (
	"testing"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/budget"
)

func usd(n float64) budget.Amount { return budget.Amount{USD: n} }

func TestReserve(t *testing.T) {
	dollars := func(limit, taken float64) budget.Balance { return budget.Balance{Limit: usd(limit), Used: usd(taken)} }
	for name, c := range map[string]struct {
		wanted, want                   budget.Amount
		balances                       []budget.Balance
		sharers, maxSharers, exhausted int
	}{
		"no limits":              {exhausted: -1},
		"what is wanted":         {wanted: usd(2), balances: []budget.Balance{dollars(10, 8)}, want: usd(2), exhausted: -1},
		"more than remains":      {wanted: usd(3), balances: []budget.Balance{dollars(100, 0), dollars(10, 8)}, exhausted: 1},
		"more than the limit":    {wanted: usd(30), balances: []budget.Balance{dollars(10, 4)}, sharers: 2, want: usd(5), exhausted: -1},
		"nothing remains":        {balances: []budget.Balance{dollars(10, 10)}, exhausted: 0},
		"the smallest share":     {balances: []budget.Balance{dollars(100, 0), dollars(10, 2)}, sharers: 4, maxSharers: 10, want: usd(2), exhausted: -1},
		"no less than the floor": {balances: []budget.Balance{dollars(10, 8)}, sharers: 4, maxSharers: 10, want: usd(1), exhausted: -1},
		"no more than remains":   {balances: []budget.Balance{dollars(10, 9.5)}, sharers: 4, maxSharers: 10, want: usd(0.5), exhausted: -1},
		"dollars and tokens apart": {
			wanted: usd(1), balances: []budget.Balance{{Limit: budget.Amount{Tokens: 100}}}, sharers: 3, want: budget.Amount{USD: 1, Tokens: 34}, exhausted: -1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			reserved, exhausted := budget.Reserve(c.wanted, c.balances, c.sharers, c.maxSharers)
			testkit.Equal(t, reserved, c.want)
			testkit.Equal(t, exhausted, c.exhausted)
		})
	}
}

func TestAmounts(t *testing.T) {
	sum := usd(0.1).Plus(usd(0.1)).Plus(usd(0.1))
	testkit.Equal(t, []bool{sum.Reaches(usd(0.3)), sum.Exceeds(usd(0.3)), sum.Reaches(budget.Amount{})}, []bool{true, false, false})
	testkit.Equal(t, usd(1).Minus(usd(2)).String(), "nothing")
	testkit.Equal(t, usd(5).Capped(budget.Amount{USD: 2, Tokens: 7}).String(), "$2 and 7 tokens")
	testkit.Equal(t, budget.Amount{USD: 2, Tokens: 7}.Within(usd(1)), usd(2))
}

func TestAccountsAreSeparate(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		for _, account := range []string{"task", "task", "task#1"} {
			testkit.OK(t, budget.Charge(tx, account, budget.Amount{USD: 0.1, Tokens: 3}))
		}
		charged, err := budget.Charged(tx, "task")
		testkit.OK(t, err)
		testkit.Equal(t, charged, budget.Amount{USD: 0.2, Tokens: 6})
	})
}

func TestAnUnreportedCostIsEstimatedHigh(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		testkit.OK(t, budget.RecordCost(tx, "known", tasks.Usage{USD: 3, InputTokens: 1e6}))
		for runtime, want := range map[string]string{"known": "$6", "unknown": "$20"} {
			cost, err := budget.EstimateCost(tx, runtime, tasks.Usage{InputTokens: 5.4e6, CachedTokens: 5e6, OutputTokens: 1e5})
			testkit.OK(t, err)
			testkit.Equal(t, usd(cost).String(), want)
		}
	})
}
