package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"

	"stadion.dev/stadion/cmd/stadion/internal/cluster"
	"stadion.dev/stadion/cmd/stadion/internal/exit"
	"stadion.dev/stadion/internal/version"
)

// app is what the commands share.
type app struct {
	cluster cluster.Flags
	format  format
}

// target finds the cluster to work on, and names it on standard error.
func (a *app) target(cmd *cobra.Command) (*cluster.Target, error) {
	return a.cluster.Resolve(cmd.ErrOrStderr())
}

func newRoot(plugin bool) *cobra.Command {
	a := &app{cluster: cluster.Flags{Plugin: plugin}, format: "text"}
	root := &cobra.Command{
		Use:           "stadion",
		Short:         "Run and understand game servers on Kubernetes",
		Version:       version.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if plugin {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl stadion"}
	}
	a.cluster.Bind(root.PersistentFlags())

	addGroup(root, "Servers and fleets", a.getCommand(), a.allocateCommand(), a.scaleCommand(), a.rolloutCommand())
	addGroup(root, "Finding out", a.whyCommand(), a.dashboardCommand(), a.doctorCommand())
	addGroup(root, "Making a game", a.sdkCommand())
	addGroup(root, "Installing", a.adoptCommand(), a.purgeCommand())
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

// execute runs the command line. An error from before the command's own code began is one of usage.
func execute(ctx context.Context, root *cobra.Command) error {
	began := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		// Cobra would check these only after this hook.
		if err := cmd.ValidateRequiredFlags(); err != nil {
			return err
		}
		if err := cmd.ValidateFlagGroups(); err != nil {
			return err
		}
		began = true
		return nil
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !began {
		return exit.Errorf(exit.Usage, "%w\nSee \"%s --help\".", err, cmd.CommandPath())
	}
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("this cluster has no Stadion (%w): \"stadion doctor\" says what is missing", err)
	}
	return err
}
