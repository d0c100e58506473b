package tasks

// Usage counts tokens and cost. A figure that the runtime did not report is left out of the JSON, rather than shown as zero.
type Usage struct {
	InputTokens  int64   `json:"inputTokens,omitempty" jsonschema:"Tokens read, cached ones included"`
	OutputTokens int64   `json:"outputTokens,omitempty" jsonschema:"Tokens written"`
	USD          float64 `json:"usd,omitempty" jsonschema:"The cost, as reported or from the runtime's prices"`
	Unknown      bool    `json:"unknown,omitempty" jsonschema:"Some attempt's cost is unknown, so the true total is higher"`
}

// Plus returns the sum of two usages.
func (u Usage) Plus(other Usage) Usage {
	return Usage{u.InputTokens + other.InputTokens, u.OutputTokens + other.OutputTokens, u.USD + other.USD, u.Unknown || other.Unknown}
}

// Budget limits spending. A field that is zero sets no limit.
type Budget struct {
	USD    float64 `json:"usd,omitempty" min:"0" max:"1000000" jsonschema:"Dollars"`
	Tokens int64   `json:"tokens,omitempty" min:"0" jsonschema:"Tokens, in and out together"`
}
