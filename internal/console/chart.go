package console

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hookwell/hookwell/db"
)

const (
	// maxSeries is how many colours a chart has. Past it, the smallest share the last.
	maxSeries = 6
	// A chart is drawn with this much width for each step, and this height. The page stretches it.
	stepWidth, plotHeight = 10, 100
)

// period is a stretch of time that the overview can chart.
type period struct {
	Name, Label string
	steps       int
	step        time.Duration
}

var periods = []period{
	{"1h", "hour", 60, time.Minute},
	{"6h", "6 hours", 72, 5 * time.Minute},
	{"24h", "24 hours", 72, 20 * time.Minute},
}

// start is such that the last step holds now.
func (p period) start(now time.Time) time.Time {
	return now.UTC().Truncate(p.step).Add(-time.Duration(p.steps-1) * p.step)
}

// chart is one measure over a period, ready to draw.
type chart struct {
	Title, Unit, Blank string
	// names are the period's sources, or its destinations. While there are colours for all, each has the same one in every chart.
	names []string
	// Peaks are drawn as lines. Counts are stacked bars.
	Peaks bool
	// Overall is the whole period's sum, or its peak.
	Overall int64
	Width   int
	Series  []series
	Steps   []step
	XLabels []string
	YLabels []string
}

type series struct {
	Name, Path string
	Colour     int
	overall    int64
	values     []int64
}

// step is the strip that shows one step's figures under the pointer.
type step struct {
	X    int
	Text string
}

func (c *chart) combine(a, b int64) int64 {
	if c.Peaks {
		return max(a, b)
	}
	return a + b
}

func (c *chart) format(value int64) string {
	if c.Peaks {
		return roughly(time.Duration(value) * time.Second)
	}
	return humanize.Comma(value)
}

func (c *chart) draw(p period, start time.Time, measure db.Measure, tallies []db.Tally) *chart {
	c.Width, c.Peaks = p.steps*stepWidth, measure == db.MeasureOldest
	c.gather(p, start, measure, tallies)
	clock := func(i int) string { return start.Add(time.Duration(i) * p.step).Format("15:04") }
	var highest int64
	for i := range p.steps {
		var height int64
		lines := []string{clock(i) + " UTC"}
		for _, s := range c.Series {
			height = c.combine(height, s.values[i])
			lines = append(lines, s.Name+": "+c.format(s.values[i]))
		}
		highest = max(highest, height)
		c.Steps = append(c.Steps, step{i * stepWidth, strings.Join(lines, "\n")})
	}
	top := c.scale(highest)
	floors := make([]int64, p.steps)
	for i, s := range c.Series {
		c.Series[i].Path, c.Series[i].Colour = c.path(s.values, floors, top), i
		if len(c.names) <= maxSeries {
			c.Series[i].Colour = slices.Index(c.names, s.Name)
		}
	}
	c.XLabels = []string{clock(0), clock(p.steps / 4), clock(p.steps / 2), clock(p.steps * 3 / 4), "now"}
	return c
}

func (c *chart) gather(p period, start time.Time, measure db.Measure, tallies []db.Tally) {
	byName := map[string]series{}
	for _, t := range tallies {
		if (t.Measure == db.MeasureAccepted) == (measure == db.MeasureAccepted) && len(c.names) <= maxSeries && !slices.Contains(c.names, t.Name) {
			c.names = append(c.names, t.Name)
		}
		if i := int(t.At.Sub(start) / p.step); t.Measure == measure && t.Value > 0 && i >= 0 && i < p.steps {
			s, ok := byName[t.Name]
			if !ok {
				s = series{Name: t.Name, values: make([]int64, p.steps)}
			}
			s.values[i], s.overall, c.Overall = t.Value, c.combine(s.overall, t.Value), c.combine(c.Overall, t.Value)
			byName[t.Name] = s
		}
	}
	slices.Sort(c.names)
	alphabetically := func(a, b series) int { return cmp.Compare(a.Name, b.Name) }
	c.Series = slices.SortedFunc(maps.Values(byName), alphabetically)
	if len(c.Series) <= maxSeries {
		return
	}
	slices.SortStableFunc(c.Series, func(a, b series) int { return cmp.Compare(b.overall, a.overall) })
	largest, smallest := c.Series[:maxSeries-1], c.Series[maxSeries-1:]
	others := series{Name: fmt.Sprintf("%d others", len(smallest)), values: make([]int64, p.steps)}
	for _, s := range smallest {
		others.overall = c.combine(others.overall, s.overall)
		for i, value := range s.values {
			others.values[i] = c.combine(others.values[i], value)
		}
	}
	slices.SortFunc(largest, alphabetically)
	c.Series = append(largest, others) //nolint:gocritic // It takes the place of the smallest.
}

// scale labels the axis, and returns its top: a round figure whose half is round too.
func (c *chart) scale(highest int64) int64 {
	unit, suffix := int64(1), ""
	switch {
	case c.Peaks && highest > 2*3600:
		unit, suffix = 3600, " h"
	case c.Peaks && highest > 2*60:
		unit, suffix = 60, " min"
	case c.Peaks:
		suffix = " s"
	case highest > 2e6:
		unit, suffix = 1e6, "M"
	case highest > 2e3:
		unit, suffix = 1e3, "k"
	}
	for power := int64(1); ; power *= 10 {
		for _, digit := range []int64{1, 2, 3, 4, 5, 6, 8} {
			if half := digit * power; 2*half*unit >= highest {
				c.YLabels = []string{fmt.Sprint(2*half, suffix), fmt.Sprint(half, suffix), "0"}
				return 2 * half * unit
			}
		}
	}
}

// path draws a line, or bars that stand on floors and raise them.
func (c *chart) path(values, floors []int64, top int64) string {
	y := func(value int64) float64 { return plotHeight - plotHeight*float64(value)/float64(top) }
	var d strings.Builder
	for i, value := range values {
		switch {
		case c.Peaks && i == 0:
			fmt.Fprintf(&d, "M%d %.1f", stepWidth/2, y(value))
		case c.Peaks:
			fmt.Fprintf(&d, "L%d %.1f", i*stepWidth+stepWidth/2, y(value))
		case value > 0:
			fmt.Fprintf(&d, "M%d %.1fV%.1fh%dV%.1[2]fz", i*stepWidth+1, y(floors[i]), y(floors[i]+value), stepWidth-2)
			floors[i] += value
		}
	}
	return d.String()
}

// Summary is the chart in words, for those who cannot see it.
func (c *chart) Summary() string {
	parts := make([]string, len(c.Series))
	for i, s := range c.Series {
		parts[i] = s.Name + ": " + c.format(s.overall)
	}
	return cmp.Or(strings.Join(parts, ", "), c.Blank)
}
