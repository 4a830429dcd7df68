package maker

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
)

type oneSet struct {
	client.Reader
	set agonesv1.GameServerSet
}

func (o oneSet) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	list.(*agonesv1.GameServerSetList).Items = []agonesv1.GameServerSet{o.set}
	return nil
}

func TestAStoredSetLendsTheClientSecretToItsOwnTemplateOnly(t *testing.T) {
	var set agonesv1.GameServerSet
	set.Spec.Template.Spec.Template.Raw = `{"spec": {"containers": [{"name": "game", "image": "stored"}],
		"volumes": [{"name": "client", "secret": {"secretName": "allocator-client.default"}}]}}`
	m, gs := &Maker{APIReader: oneSet{set: set}}, set.NewGameServer()
	template, err := gs.Spec.Template.Decode()
	require.NoError(t, err)
	require.NoError(t, m.checkSecrets(t.Context(), gs, &template.Spec))

	template.Spec.Containers[0].Image = "edited"
	require.ErrorAs(t, m.checkSecrets(t.Context(), gs, &template.Spec), &RefusedError{})
}
