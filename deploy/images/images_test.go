package main

import (
	"archive/tar"
	"crypto/x509"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func testRelease(t *testing.T, registry string) release {
	r := release{dir: t.TempDir(), registry: registry, tag: "1.2.3", arches: []string{"amd64", "arm64"}, programs: []string{"stadion-ping"}}
	for _, arch := range r.arches {
		dir := filepath.Join(r.dir, "linux-"+arch)
		require.NoError(t, os.Mkdir(dir, 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "stadion-ping"), []byte("built for "+arch), 0o755))
	}
	return r
}

func filesOf(t *testing.T, image v1.Image) map[string]string {
	files := map[string]string{}
	reader := tar.NewReader(mutate.Extract(image))
	for header, err := reader.Next(); err == nil; header, err = reader.Next() {
		content, err := io.ReadAll(reader)
		require.NoError(t, err)
		files["/"+header.Name] = string(content)
	}
	return files
}

func TestSavedImageRunsItsProgramAsNonRootWithPublicRoots(t *testing.T) {
	r, out := testRelease(t, "localhost/stadion"), t.TempDir()
	require.NoError(t, r.save(out))

	tag, err := r.reference("stadion-ping")
	require.NoError(t, err)
	assert.Equal(t, "localhost/stadion/ping:1.2.3", tag.String())
	image, err := tarball.ImageFromPath(filepath.Join(out, "stadion-arm64.tar"), &tag)
	require.NoError(t, err)
	config, err := image.ConfigFile()
	require.NoError(t, err)
	assert.Equal(t, "arm64", config.Architecture)
	assert.Equal(t, "65532:65532", config.Config.User)
	files := filesOf(t, image)
	assert.Equal(t, "built for arm64", files[config.Config.Entrypoint[0]])
	assert.True(t, x509.NewCertPool().AppendCertsFromPEM([]byte(files[rootsFile])))
}

func TestPushedTagServesEachArchitectureWithARepeatableDigest(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	r := testRelease(t, strings.TrimPrefix(server.URL, "http://"))
	require.NoError(t, r.push())

	tag, err := r.reference("stadion-ping")
	require.NoError(t, err)
	for _, arch := range r.arches {
		pulled, err := remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
		require.NoError(t, err)
		assert.Equal(t, "built for "+arch, filesOf(t, pulled)["/stadion-ping"])

		rebuilt, err := r.image("stadion-ping", arch)
		require.NoError(t, err)
		want, err := rebuilt.Digest()
		require.NoError(t, err)
		got, err := pulled.Digest()
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}
