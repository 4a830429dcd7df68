package kubelet

import (
	"encoding/json"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// report writes the Pod's status if it has changed. A patch leaves alone the conditions that others own.
func (w *worker) report() {
	w.reportMu.Lock()
	defer w.reportMu.Unlock()
	w.write("reporting a Pod's status", func() error {
		w.stateMu.Lock()
		status := w.state.status(w.reported, time.Now())
		w.stateMu.Unlock()
		if w.muted.Load() || reflect.DeepEqual(status, w.reported) {
			return nil
		}
		patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"uid": w.pod.UID}, "status": status})
		if err != nil {
			return err
		}
		_, err = w.client.CoreV1().Pods(w.pod.Namespace).
			Patch(w.ctx, w.pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
		if err == nil {
			w.reported = status
		}
		return err
	})
}

func (w *worker) deletePod() {
	w.write("finishing a Pod's deletion", func() error {
		return w.client.CoreV1().Pods(w.pod.Namespace).Delete(w.ctx, w.pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(w.pod.UID)),
		})
	})
}

// write tries until it succeeds, is refused for good, or the Pod is gone.
func (w *worker) write(what string, request func() error) {
	for attempt := 0; !w.gone.Load() && w.ctx.Err() == nil; attempt++ {
		w.writes <- struct{}{}
		err := request()
		<-w.writes
		if err == nil || apierrors.IsNotFound(err) || w.ctx.Err() != nil {
			return
		}
		w.log.Warn(what, "namespace", w.pod.Namespace, "pod", w.pod.Name, "error", err)
		if apierrors.IsInvalid(err) {
			return
		}
		sleep(w.ctx, backOff(min(attempt, 2)))
	}
}
