package proc

import (
	"fmt"
	"io"
	"os/exec"
	"syscall"
)

// reaperScript keeps a list of process groups, and kills them when its input ends. The kernel closes that pipe even
// when stadion-dev is killed.
const reaperScript = `
groups=' '
while read -r verb id; do
	case $verb in
	track) groups="$groups$id " ;;
	forget) groups="${groups%% $id *} ${groups#* $id }" ;;
	esac
done
for id in $groups; do kill -s KILL -- "-$id"; done
rm -f -- "$1"
`

// Reaper starts processes, and kills those that are left when it is closed or this program dies.
type Reaper struct {
	shell *exec.Cmd
	input io.WriteCloser
}

// NewReaper starts a reaper. At the end it also removes readyFile, whose existence says that all is running.
func NewReaper(readyFile string) (*Reaper, error) {
	shell := exec.Command("/bin/sh", "-c", reaperScript, "stadion-dev-reaper", readyFile)
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := shell.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &Reaper{shell: shell, input: input}, shell.Start()
}

func (r *Reaper) track(group int)  { fmt.Fprintln(r.input, "track", group) }
func (r *Reaper) forget(group int) { fmt.Fprintln(r.input, "forget", group) }

// Close kills what still runs.
func (r *Reaper) Close() {
	r.input.Close()
	r.shell.Wait() //nolint:errcheck // There is nothing left to do about it.
}
