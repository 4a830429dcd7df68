package main

import (
	"cmp"
	"fmt"
	"time"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/cmd/stadion/internal/fleets"
	"stadion.dev/stadion/cmd/stadion/internal/life"
	"stadion.dev/stadion/cmd/stadion/internal/term"
)

// table is a header and a row for each item, or nothing if there are none. A row begins with the item's namespace,
// which is shown only if there may be several.
func table[T any](items []T, namespaces bool, titles string, row func(T) term.Row) []term.Row {
	if len(items) == 0 {
		return nil
	}
	rows := []term.Row{term.Header("NAMESPACE " + titles)}
	for _, item := range items {
		rows = append(rows, row(item))
	}
	if !namespaces {
		for i := range rows {
			rows[i] = rows[i][1:]
		}
	}
	return rows
}

func fleetTable(summaries []fleets.Summary, namespaces bool) []term.Row {
	return table(summaries, namespaces, "FLEET DESIRED READY ALLOCATED RESERVED STARTING REVISION AUTOSCALER STATUS AGE", func(s fleets.Summary) term.Row {
		return term.Row{
			s.Namespace, term.Bold.Of(s.Name), s.Desired, s.Counts.Ready, s.Counts.Allocated, s.Counts.Reserved, s.Counts.Starting,
			s.Revision, orDash(s.Autoscaler), fleetTone(s).Of(s.Status), term.Age(s.Created, time.Now()),
		}
	})
}

func serverTable(servers []*life.Server, namespaces bool) []term.Row {
	return table(servers, namespaces, "SERVER STATE FOR ADDRESS NODE AGE", func(s *life.Server) term.Row {
		return term.Row{
			s.Namespace, s.Name, stepTone(s.Last()).Of(s.State), term.Age(s.Last().At, time.Now()),
			orDash(s.Address), orDash(s.Node), term.Age(s.Created, time.Now()),
		}
	})
}

func endingTable(servers []*life.Server, namespaces bool) []term.Row {
	return table(servers, namespaces, "SERVER FLEET ENDED CAUSE MESSAGE", func(s *life.Server) term.Row {
		last := s.Last()
		return term.Row{s.Namespace, s.Name, orDash(s.Fleet), term.Age(last.At, time.Now()), stepTone(last).Of(last.Cause), cmp.Or(last.Message, last.Meaning)}
	})
}

func placeRows(places []life.Places) (rows []term.Row) {
	for _, p := range places {
		rows = append(rows, term.Row{term.Dim.Of(p.Name), fmt.Sprintf("%d of %d", p.Used, p.Capacity)})
	}
	return rows
}

func orDash(text string) string { return cmp.Or(text, "-") }

func stepTone(step life.Step) term.Tone {
	if step.Failure {
		return term.Red
	}
	return map[life.Phase]term.Tone{life.Starting: term.Yellow, life.Ready: term.Green, life.Reserved: term.Purple, life.Allocated: term.Blue}[step.Phase]
}

func fleetTone(s fleets.Summary) term.Tone {
	switch s.Status {
	case fleets.Stalled:
		return term.Red
	case agonesv1.ReasonSettled, agonesv1.ReasonMatchesFinishing:
		return term.Green
	}
	return term.Yellow
}
