package policy

import "time"

// peak remembers the largest size that was wanted within a span of time.
type peak struct {
	span    time.Duration
	current int32
	// past holds the larger sizes before the current one, the oldest and largest first.
	past []pastSize
}

type pastSize struct {
	size    int32
	expires time.Time
}

// observe records the size that is wanted from now on. It returns the peak, and when that will fall.
func (p *peak) observe(size int32, now time.Time) (int32, time.Time) {
	p.past = append(p.past, pastSize{size: p.current, expires: now.Add(p.span)})
	p.current = size
	for len(p.past) > 0 && p.past[len(p.past)-1].size <= size {
		p.past = p.past[:len(p.past)-1]
	}
	for len(p.past) > 0 && !p.past[0].expires.After(now) {
		p.past = p.past[1:]
	}
	if len(p.past) == 0 {
		return size, time.Time{}
	}
	return p.past[0].size, p.past[0].expires
}
