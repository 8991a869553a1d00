package runs

const joulesPerKWh = 3.6e6

// Prices turn a run's metrics into a cost. Zero means not given. A cost is never stored, since prices change.
type Prices struct {
	KWh           float64
	GPUHour       float64
	Input, Output float64 // for a million tokens
}

// Cost is what a run cost by each way of pricing.
type Cost struct {
	Energy  *float64 `json:"energy"`
	GPUTime *float64 `json:"gpu_time"`
	Tokens  *float64 `json:"tokens"`
}

// Of prices a run.
func (p Prices) Of(r *Run) (c Cost) {
	if p.KWh > 0 {
		c.Energy = scaled(r.Hardware.Energy.Value, p.KWh/joulesPerKWh)
	}
	if p.GPUHour > 0 && r.GPUs != nil {
		c.GPUTime = scaled(r.WallClock, *r.GPUs*p.GPUHour/secondsPerHour)
	}
	if p.Input+p.Output > 0 && r.PromptTokens != nil && r.CompletionTokens != nil {
		c.Tokens = new((*r.PromptTokens*p.Input + *r.CompletionTokens*p.Output) / million)
	}
	return c
}
