package main

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/cmd/stadion/internal/cluster"
	"stadion.dev/stadion/cmd/stadion/internal/exit"
	"stadion.dev/stadion/cmd/stadion/internal/term"
)

// session is one run of a command against a cluster.
type session struct {
	*cluster.Target
	output
	client client.WithWatch
}

// connected makes a command's RunE from a function that needs the cluster.
func (a *app) connected(run func(ctx context.Context, s *session, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		target, err := a.target(cmd)
		if err != nil {
			return err
		}
		c, err := target.Client()
		if err != nil {
			return err
		}
		return run(cmd.Context(), &session{target, a.output(cmd), c}, args)
	}
}

// scope is the namespace to list in, which is empty for all of them.
func (s *session) scope(all bool) client.InNamespace {
	if all {
		return ""
	}
	return client.InNamespace(s.Namespace)
}

// fleet reads the Fleet that an argument names, as NAME or as kubectl's fleet/NAME.
func (s *session) fleet(ctx context.Context, arg string) (*agonesv1.Fleet, error) {
	name := strings.TrimPrefix(arg, "fleet/")
	if err := checkName(name); err != nil {
		return nil, err
	}
	var fleet agonesv1.Fleet
	err := s.client.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: name}, &fleet)
	if exit.CodeOf(err) == exit.NotFound {
		return nil, exit.Errorf(exit.NotFound, "there is no fleet %q in namespace %s", name, s.Namespace)
	}
	return &fleet, err
}

func checkName(name string) error {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return exit.Errorf(exit.Usage, "%q cannot be a name: names have only lower-case letters, digits, - and .", name)
	}
	return nil
}

// format is the value of --output.
type format string

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "format" }

func (f *format) Set(value string) error {
	if value != "text" && value != "json" {
		return errors.New("want text or json")
	}
	*f = format(value)
	return nil
}

// withOutput gives a command the flag --output.
func (a *app) withOutput(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().VarP(&a.format, "output", "o", "Print text or json")
	completeFlag(cmd, "output", cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

// output is where a command's result goes.
type output struct {
	*term.Printer
	stdout io.Writer
	json   bool
}

func (a *app) output(cmd *cobra.Command) output {
	return output{term.NewPrinter(cmd.OutOrStdout()), cmd.OutOrStdout(), a.format == "json"}
}

// show prints a result as JSON, or else calls text.
func (o output) show(result any, text func()) error {
	if o.json {
		return term.JSON(o.stdout, result)
	}
	text()
	return nil
}

func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, complete))
}

// completionTimeout keeps the Tab key from hanging on a cluster that does not answer.
const completionTimeout = 3 * time.Second

// completeNames offers the names of the objects of these kinds in the namespace.
func (a *app) completeNames(kinds ...string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, prefix string) (found []string, _ cobra.ShellCompDirective) {
		target, err := a.cluster.Resolve(io.Discard)
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		target.Config.Timeout = completionTimeout
		c, err := target.Client()
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		for _, kind := range kinds {
			var list metav1.PartialObjectMetadataList
			list.SetGroupVersionKind(agonesv1.GroupVersion.WithKind(kind + "List"))
			if c.List(cmd.Context(), &list, client.InNamespace(target.Namespace)) != nil {
				return nil, cobra.ShellCompDirectiveError
			}
			for _, item := range list.Items {
				if strings.HasPrefix(item.Name, prefix) {
					found = append(found, item.Name)
				}
			}
		}
		return found, cobra.ShellCompDirectiveNoFileComp
	}
}
