package main

// A chart has a panel of bars for each table. Each panel has its own scale, which is linear and starts at zero.
type chart struct {
	Height int
	Panels []panel
}

type panel struct {
	Title, Measure string
	Y              int
	Bars           []bar
}

type bar struct {
	Label        string
	Ours         bool
	Y            int
	Value, Width float64
}

func layOut(tables []table) chart {
	const margin, heading, pitch, longest = 36, 28, 26, 440
	drawn := chart{Height: margin}
	for _, t := range tables {
		p := panel{Title: t.Title, Measure: t.Unit + "s a second; more is better", Y: drawn.Height}
		value := func(r row) float64 { return r.Rate }
		if t.Timed {
			p.Measure, value = "median milliseconds; less is better", func(r row) float64 { return r.P50 }
		}
		largest := 0.0
		for _, r := range t.Rows {
			largest = max(largest, value(r))
		}
		for i, r := range t.Rows {
			p.Bars = append(p.Bars, bar{r.Label, r.Ours, heading + i*pitch, value(r), longest * value(r) / largest})
		}
		drawn.Panels = append(drawn.Panels, p)
		drawn.Height += heading + len(t.Rows)*pitch + margin/2
	}
	drawn.Height -= margin / 2
	return drawn
}
