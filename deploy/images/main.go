// Command images makes Stadion's container images from built programs, with no Docker daemon and no base image.
//
//	images --programs DIR --registry R --tag T --arches A,B (--out DIR | --push) PROGRAM...
//
// DIR/linux-<arch>/ holds the programs. The image of stadion-health is R/health:T, and that of example-game is
// R/example-game:T. The same programs always give the same digests.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// release is a set of images: one for each program and architecture.
type release struct {
	dir, registry, tag string
	arches, programs   []string
}

func main() {
	log.SetFlags(0)
	var r release
	flag.StringVar(&r.dir, "programs", "", "the directory that holds linux-<arch>/<program>")
	flag.StringVar(&r.registry, "registry", "", "the prefix of the images' names")
	flag.StringVar(&r.tag, "tag", "", "the images' tag")
	arches := flag.String("arches", "amd64,arm64", "the architectures")
	out := flag.String("out", "", "write stadion-<arch>.tar into this directory")
	push := flag.Bool("push", false, "push to the registry, with Docker's credentials")
	flag.Parse()
	r.arches, r.programs = strings.Split(*arches, ","), flag.Args()

	err := errors.New("give either --out or --push")
	switch {
	case *push && *out == "":
		err = r.push(remote.WithAuthFromKeychain(authn.DefaultKeychain))
	case !*push && *out != "":
		err = r.save(*out)
	}
	if err != nil {
		log.Fatal("images: ", err)
	}
}

func (r release) reference(program string) (name.Tag, error) {
	return name.NewTag(fmt.Sprintf("%s/%s:%s", r.registry, strings.TrimPrefix(program, "stadion-"), r.tag))
}

func (r release) image(program, arch string) (v1.Image, error) {
	return buildImage(filepath.Join(r.dir, "linux-"+arch, program), arch, r.tag)
}

// save writes an archive for each architecture, in the format of `docker save`.
func (r release) save(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, arch := range r.arches {
		images := map[name.Tag]v1.Image{}
		for _, program := range r.programs {
			tag, err := r.reference(program)
			if err != nil {
				return err
			}
			if images[tag], err = r.image(program, arch); err != nil {
				return err
			}
		}
		path := filepath.Join(dir, "stadion-"+arch+".tar")
		if err := tarball.MultiWriteToFile(path, images); err != nil {
			return err
		}
		fmt.Println(path)
	}
	return nil
}

// push sends each program's images under one index, so that a node pulls its own architecture.
func (r release) push(options ...remote.Option) error {
	for _, program := range r.programs {
		tag, err := r.reference(program)
		if err != nil {
			return err
		}
		var index v1.ImageIndex = empty.Index
		for _, arch := range r.arches {
			image, err := r.image(program, arch)
			if err != nil {
				return err
			}
			platform := v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}}
			index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: platform})
		}
		if err := remote.WriteIndex(tag, index, options...); err != nil {
			return fmt.Errorf("pushing %s: %w", tag, err)
		}
		fmt.Println(tag)
	}
	return nil
}
