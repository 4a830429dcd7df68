package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/cmd/stadion/internal/exit"
	"stadion.dev/stadion/cmd/stadion/internal/install"
	"stadion.dev/stadion/cmd/stadion/internal/term"
)

func (a *app) adoptCommand() *cobra.Command {
	var release string
	command := a.planCommand(planner{
		plan: func(ctx context.Context, cluster client.Reader, namespace string) ([]install.Step, error) {
			steps, err := install.PlanAdoption(ctx, cluster, install.Release{Name: release, Namespace: namespace})
			if errors.Is(err, install.ErrNoAgones) {
				return nil, exit.Errorf(exit.NotFound, "%w", err)
			}
			return steps, err
		},
		outcome: func(namespace string) string {
			return fmt.Sprintf("Agones has stopped and its matches run on. Nothing is allocated or replaced until you install Stadion:\n\n"+
				"  helm install %s ./charts/stadion --namespace %s --values YOUR_VALUES.yaml --wait", release, namespace)
		},
	})
	command.Use = "adopt"
	command.Short = "Take a cluster over from Agones, keeping every match"
	command.Long = `Stops Agones and hands its CRDs, Services and certificates to a Helm release of Stadion, which you install next.
Running matches are not touched. --namespace is Agones' own (default agones-system).`
	command.Flags().StringVar(&release, "release", "stadion", "Name of the Helm release that you will install")
	return command
}

func (a *app) purgeCommand() *cobra.Command {
	command := a.planCommand(planner{
		plan:    install.PlanPurge,
		outcome: func(string) string { return "Nothing of Stadion is left." },
	})
	command.Use = "purge"
	command.Short = "After an uninstall, end every match and remove the CRDs"
	command.Long = `Removes what "helm uninstall" keeps, in every namespace: all GameServers and their Pods, Fleets, autoscalers and
policies, the CRDs, the certificates, and the Service stadion-health. --namespace spares no match: it says where Stadion
was installed (default agones-system).`
	return command
}

// planner is a command that lists its steps, and takes them only when told to.
type planner struct {
	plan    func(ctx context.Context, cluster client.Reader, namespace string) ([]install.Step, error)
	outcome func(namespace string) string
}

func (a *app) planCommand(p planner) *cobra.Command {
	command := &cobra.Command{Args: cobra.NoArgs}
	flags := command.Flags()
	flags.Bool("dry-run", false, "List the steps and change nothing")
	confirmed := flags.Bool("yes", false, "Take the steps")
	timeout := flags.Duration("timeout", 5*time.Minute, "How long the steps may take in all")
	command.MarkFlagsOneRequired("dry-run", "yes")
	command.MarkFlagsMutuallyExclusive("dry-run", "yes")

	command.RunE = func(cmd *cobra.Command, _ []string) error {
		target, err := a.target(cmd)
		if err != nil {
			return err
		}
		target.Config.WarningHandler = rest.NewWarningWriter(cmd.ErrOrStderr(), rest.WarningWriterOptions{Deduplicate: true})
		cluster, err := client.New(target.Config, client.Options{})
		if err != nil {
			return err
		}
		namespace := cmp.Or(a.cluster.Namespace(), "agones-system")
		ctx, cancel := context.WithTimeout(cmd.Context(), *timeout)
		defer cancel()
		steps, err := p.plan(ctx, cluster, namespace)
		if err != nil {
			return err
		}
		out := cmd.OutOrStdout()
		for i, step := range steps {
			fmt.Fprintf(out, "%3d. %s\n", i+1, term.Text(step.Description))
			if !*confirmed {
				continue
			}
			if err := step.Run(ctx, cluster); err != nil {
				return fmt.Errorf("step %d failed; run the command again to go on from here: %w", i+1, err)
			}
		}
		if *confirmed {
			fmt.Fprintf(out, "\n%s\n", p.outcome(namespace))
		} else {
			fmt.Fprintf(out, "\nNothing was changed. --yes takes these %d steps.\n", len(steps))
		}
		return nil
	}
	return command
}
