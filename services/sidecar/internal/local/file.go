package local

import (
	"context"
	"os"
	"time"
)

const pollInterval = 200 * time.Millisecond

// File notices when a file is written or replaced. It polls, because notifications miss a file that is replaced by
// rename or behind a link, and never come on many shared folders and container mounts.
type File struct {
	path string
	seen os.FileInfo
}

// WatchFile begins to look for changes from now.
func WatchFile(path string) *File {
	seen, _ := os.Stat(path) // Reading the file says what is wrong with it.
	return &File{path: path, seen: seen}
}

// OnChange calls changed after each change, until the context ends.
func (f *File) OnChange(ctx context.Context, changed func()) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now, err := os.Stat(f.path)
		if err != nil {
			continue // An editor may be between removing and renaming.
		}
		if f.seen == nil || !os.SameFile(f.seen, now) || !now.ModTime().Equal(f.seen.ModTime()) || now.Size() != f.seen.Size() {
			f.seen = now
			changed()
		}
	}
}
