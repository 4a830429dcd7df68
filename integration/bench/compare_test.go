package main

import (
	"encoding/xml"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSidesArePooledByNameAndShownBesideEachOther(t *testing.T) {
	save := func(name string, rate float64) string {
		var r results
		r.record("burst: rate", rate, "/s")
		file := filepath.Join(t.TempDir(), "run.json")
		require.NoError(t, r.save(file))
		return name + "=" + file
	}
	sides, err := readSides([]string{save("ours", 300), save("<peer>", 100), save("ours", 500)})
	require.NoError(t, err)

	var table strings.Builder
	printSides(&table, sides)
	require.Equal(t, "| | ours | <peer> |\n|---|---|---|\n| burst: rate | 400/s (300 to 500) | 100/s |\n", table.String())

	var picture struct {
		Texts []string `xml:"text"`
		Bars  []struct {
			Width string `xml:"width,attr"`
		} `xml:"rect"`
	}
	require.NoError(t, xml.Unmarshal(chart(sides), &picture))
	require.Contains(t, picture.Texts, "<peer>")
	require.Equal(t, []string{"210", "52"}, []string{picture.Bars[1].Width, picture.Bars[2].Width})

	_, err = readSides([]string{"run.json"})
	require.ErrorContains(t, err, "NAME=FILE")
}
