package custom

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/text"
)

var functionPattern = text.LazyRegexp(`^\w+::\w+$`)

// functions work on every number among a call's arguments, lists included.
var functions = map[string]func([]float64) float64{
	"math::sum": sum, "math::min": slices.Min[[]float64], "math::max": slices.Max[[]float64],
	"math::mean": func(numbers []float64) float64 { return sum(numbers) / float64(len(numbers)) },
	"math::product": func(numbers []float64) float64 {
		product := 1.0
		for _, n := range numbers {
			product *= n
		}
		return product
	},
}

func sum(numbers []float64) (total float64) {
	for _, n := range numbers {
		total += n
	}
	return total
}

func unknownFunction(name string) error {
	return fault.New(fault.Unavailable, "there is no built-in function %s; there are %s", name, strings.Join(slices.Sorted(maps.Keys(functions)), ", "))
}

func calculate(function func([]float64) float64, arguments []any) (any, error) {
	var numbers []float64
	for i := 0; i < len(arguments); i++ {
		switch v := arguments[i].(type) {
		case nil:
		case []any:
			arguments = append(arguments, v...)
		case json.Number:
			n, _ := v.Float64() // one that is too large is infinite, which is refused below
			numbers = append(numbers, n)
		default:
			return nil, fault.New(fault.Invalid, "the tool works on numbers, which %s is not", text.FirstLine(string(jsonrpc.Raw(v)), 60))
		}
	}
	if len(numbers) == 0 {
		return nil, fault.New(fault.Invalid, "the tool needs at least one number")
	}
	if n := function(numbers); !math.IsInf(n, 0) && !math.IsNaN(n) {
		return json.Number(jsonrpc.Raw(n)), nil
	}
	return nil, fault.New(fault.Invalid, "the result is too large for a number")
}
