// Package world knows what surrounds the servers: their Pods, nodes and owners. Every replica keeps it.
package world

import (
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/kube"
	"stadion.dev/stadion/internal/lifecycle"
	"stadion.dev/stadion/internal/stored"
)

// Node is what health keeps of a node.
type Node struct {
	metav1.ObjectMeta
	lifecycle.Node

	Ready, Draining bool
}

func summarizeNode(node *corev1.Node) *Node {
	return &Node{
		ObjectMeta: identity(&node.ObjectMeta),
		Node:       lifecycle.Node{Name: node.Name, Addresses: stored.Addresses(node.Status.Addresses), AddressesSince: time.Now()},
		Ready:      kube.IsReady(node), Draining: kube.IsDraining(node),
	}
}

// owner is a GameServerSet or a Fleet.
type owner struct {
	metav1.ObjectMeta

	deleting bool
	// parent is a set's Fleet.
	parent types.UID
}

func summarizeOwner(object *metav1.PartialObjectMetadata) *owner {
	return &owner{ObjectMeta: identity(&object.ObjectMeta), deleting: object.DeletionTimestamp != nil, parent: controllerOfKind(object, "Fleet")}
}

func controllerOfKind(object metav1.Object, kind string) types.UID {
	if ref := metav1.GetControllerOfNoCopy(object); ref != nil && ref.Kind == kind && ref.APIVersion == agonesv1.GroupVersion.String() {
		return ref.UID
	}
	return ""
}

// SetOf returns the uid of the GameServerSet that controls a server, if one does.
func SetOf(gs *agonesv1.GameServer) types.UID { return controllerOfKind(gs, "GameServerSet") }

// Listener hears of changes, after the world shows them.
type Listener interface {
	// PodChanged is also called for a Pod that has gone.
	PodChanged(pod *Pod, gone bool)
	NodeChanged(name string)
	OwnerChanged(uid types.UID)
}

// World is safe for concurrent use. What it returns must not be changed.
type World struct {
	mu   sync.RWMutex
	pods map[types.NamespacedName]*Pod
	// onNode names the Pods of each node.
	onNode map[string]sets.Set[types.NamespacedName]
	nodes  map[string]*Node
	owners map[types.UID]*owner
}

// New returns a world that knows nothing until it watches.
func New() *World {
	return &World{
		pods: map[types.NamespacedName]*Pod{}, onNode: map[string]sets.Set[types.NamespacedName]{},
		nodes: map[string]*Node{}, owners: map[types.UID]*owner{},
	}
}

// Pod returns the game Pod of that name, or nil.
func (w *World) Pod(name types.NamespacedName) *Pod {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.pods[name]
}

// PodOf returns a server's own Pod, or nil.
func (w *World) PodOf(gs *agonesv1.GameServer) *Pod {
	if pod := w.Pod(types.NamespacedName{Namespace: gs.Namespace, Name: gs.Name}); pod != nil && pod.Server == gs.UID {
		return pod
	}
	return nil
}

// PodsOn returns the names of a node's game Pods, which are also those of their servers.
func (w *World) PodsOn(node string) []types.NamespacedName {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.onNode[node].UnsortedList()
}

// Node returns the node of that name, or nil.
func (w *World) Node(name string) *Node {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.nodes[name]
}

// IsDisowned reports whether a server's set or Fleet is gone or going, so that garbage collection will take it.
func (w *World) IsDisowned(gs *agonesv1.GameServer) bool {
	w.mu.RLock()
	defer w.mu.RUnlock()
	for uid, depth := SetOf(gs), 0; uid != "" && depth < 2; depth++ {
		o := w.owners[uid]
		if o == nil || o.deleting {
			return true
		}
		uid = o.parent
	}
	return false
}

// SetsOf returns the uids of a Fleet's sets.
func (w *World) SetsOf(fleet types.UID) (uids []types.UID) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	for uid, o := range w.owners {
		if o.parent == fleet {
			uids = append(uids, uid)
		}
	}
	return uids
}

// Fleets returns the names of the Fleets, and of the GameServerSets that have none.
func (w *World) Fleets() map[types.NamespacedName]bool {
	w.mu.RLock()
	defer w.mu.RUnlock()
	fleets := map[types.NamespacedName]bool{}
	for _, o := range w.owners {
		if o.parent == "" {
			fleets[types.NamespacedName{Namespace: o.Namespace, Name: o.Name}] = true
		}
	}
	return fleets
}

// Observe returns what the state machine should know of a server's surroundings.
func (w *World) Observe(gs *agonesv1.GameServer) lifecycle.Observe {
	return w.ObservePod(gs, w.PodOf(gs))
}

// ObservePod is Observe, for a Pod that may have been read past the cache.
func (w *World) ObservePod(gs *agonesv1.GameServer, pod *Pod) lifecycle.Observe {
	if _, isDev := gs.DevAddress(); isDev {
		return lifecycle.Observe{DevPorts: stored.PublicPorts(gs.Spec.Ports)}
	}
	if pod == nil {
		return lifecycle.Observe{}
	}
	facts := pod.Facts
	facts.Ports = stored.PublicPorts(portsOf(gs, pod))
	if node := w.Node(pod.NodeName); node != nil {
		facts.Node = &node.Node
	} else if pod.NodeName != "" {
		facts.Node = &lifecycle.Node{Name: pod.NodeName}
	}
	return lifecycle.Observe{Pod: &facts}
}

// Ports returns a server's ports with the numbers that its Pod was given.
func (w *World) Ports(gs *agonesv1.GameServer) []agonesv1.GameServerPort {
	return portsOf(gs, w.PodOf(gs))
}

func portsOf(gs *agonesv1.GameServer, pod *Pod) []agonesv1.GameServerPort {
	if pod == nil || pod.Ports == nil {
		return gs.Spec.Ports
	}
	return pod.Ports
}

// setNode reports whether anything that matters has changed.
func (w *World) setNode(node *Node, gone bool) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	name := node.Node.Name
	old := w.nodes[name]
	if gone {
		delete(w.nodes, name)
		return true
	}
	sameAddresses := old != nil && slices.EqualFunc(old.Addresses, node.Addresses, func(a, b *healthv1.Address) bool {
		return a.Type == b.Type && a.Address == b.Address
	})
	if sameAddresses {
		node.AddressesSince = old.AddressesSince
	}
	w.nodes[name] = node
	return !sameAddresses || old.Ready != node.Ready || old.Draining != node.Draining
}

// setOwner reports whether anything that matters has changed.
func (w *World) setOwner(o *owner, gone bool) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	old := w.owners[o.UID]
	if gone {
		delete(w.owners, o.UID)
		return true
	}
	w.owners[o.UID] = o
	return old == nil || old.deleting != o.deleting || old.parent != o.parent
}

func (w *World) setPod(pod *Pod, gone bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	name := types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}
	if old := w.pods[name]; old != nil && w.onNode[old.NodeName].Delete(name).Len() == 0 {
		delete(w.onNode, old.NodeName)
	}
	if gone {
		delete(w.pods, name)
		return
	}
	w.pods[name] = pod
	if w.onNode[pod.NodeName] == nil {
		w.onNode[pod.NodeName] = sets.New[types.NamespacedName]()
	}
	w.onNode[pod.NodeName].Insert(name)
}
