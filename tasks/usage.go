package tasks

// Usage counts tokens and cost. A figure that the runtime did not report is left out of the JSON, rather than shown as zero.
type Usage struct {
	InputTokens  int64   `json:"inputTokens,omitempty" jsonschema:"Tokens read, cached ones included"`
	CachedTokens int64   `json:"cachedTokens,omitempty" jsonschema:"Those read from a cache"`
	OutputTokens int64   `json:"outputTokens,omitempty" jsonschema:"Tokens written"`
	USD          float64 `json:"usd,omitempty" jsonschema:"The cost, as reported or from the runtime's prices"`
	Unknown      bool    `json:"unknown,omitempty" jsonschema:"Some attempt's cost is unknown, so the true total is higher"`
}

// Plus returns the sum of two usages.
func (u Usage) Plus(other Usage) Usage {
	return Usage{
		InputTokens: u.InputTokens + other.InputTokens, CachedTokens: u.CachedTokens + other.CachedTokens, OutputTokens: u.OutputTokens + other.OutputTokens,
		USD: u.USD + other.USD, Unknown: u.Unknown || other.Unknown,
	}
}

// Budget limits spending. A field that is zero sets no limit.
type Budget struct {
	USD    float64 `json:"usd,omitempty" min:"0" max:"1000000" jsonschema:"Dollars"`
	Tokens int64   `json:"tokens,omitempty" min:"0" jsonschema:"Tokens, in and out together"`
}
