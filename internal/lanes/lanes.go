// Package lanes bounds work for each tenant apart, so that one whose calls hang cannot take every slot.
package lanes

import "sync"

// Lanes lets a limited number of jobs run for each key, and a larger number in all. Jobs of one key start in order.
type Lanes struct {
	width int
	all   chan struct{}

	mu    sync.Mutex
	lanes map[string]*lane
}

type lane struct {
	running int
	waiting []func()
}

// New returns lanes in which width jobs run for one key, and total for all keys.
func New(width, total int) *Lanes {
	return &Lanes{width: width, all: make(chan struct{}, total), lanes: map[string]*lane{}}
}

// Do runs the job when its turn comes, and returns after it.
func (l *Lanes) Do(key string, job func()) {
	turn := make(chan struct{})
	l.admit(key, func() { close(turn) })
	<-turn
	l.run(key, job)
}

// Go returns at once. A job that waits for its lane holds no goroutine.
func (l *Lanes) Go(key string, job func()) {
	l.admit(key, func() { go l.run(key, job) })
}

func (l *Lanes) admit(key string, start func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	own := l.lanes[key]
	if own == nil {
		own = &lane{}
		l.lanes[key] = own
	}
	if own.running == l.width {
		own.waiting = append(own.waiting, start)
		return
	}
	own.running++
	start()
}

func (l *Lanes) run(key string, job func()) {
	l.all <- struct{}{}
	defer l.leave(key)
	job()
}

func (l *Lanes) leave(key string) {
	<-l.all
	l.mu.Lock()
	defer l.mu.Unlock()
	own := l.lanes[key]
	if len(own.waiting) > 0 {
		own.waiting[0]()
		own.waiting[0], own.waiting = nil, own.waiting[1:]
	} else if own.running--; own.running == 0 {
		delete(l.lanes, key)
	}
}
