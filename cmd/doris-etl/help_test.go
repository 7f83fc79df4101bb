package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, sub := range cmd.Commands() {
		eachCommand(sub, visit)
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	eachCommand(newRootCommand(), func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example of itself", cmd.CommandPath())
		}
	})
}

func TestFlagsAreDescribedAlike(t *testing.T) {
	eachCommand(newRootCommand(), func(cmd *cobra.Command) {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			name, isSwitch := cmd.CommandPath()+" --"+flag.Name, flag.Value.Type() == "bool"
			if namesValue := strings.HasPrefix(flag.Usage, "the ") && strings.Contains(flag.Usage, "`"); namesValue == isSwitch {
				t.Errorf("%s: %q must name the value or, for a switch, say what it does", name, flag.Usage)
			}
			var listed []string
			if list := regexp.MustCompile(`: ((?:[\w-]+, )*[\w-]+ or [\w-]+)(?:$| \()`).FindStringSubmatch(flag.Usage); list != nil {
				listed = strings.Split(strings.Replace(list[1], " or ", ", ", 1), ", ")
			}
			if !slices.Equal(listed, choices[flag.Name]) {
				t.Errorf("%s lists %q, but the shell offers %q", name, listed, choices[flag.Name])
			}
		})
	})
}

func TestHelpScripts(t *testing.T) {
	examples := map[string]string{}
	eachCommand(newRootCommand(), func(cmd *cobra.Command) { examples[cmd.CommandPath()] = cmd.Example })
	runScripts(t, "testdata/help", commands{
		"outage": outage,
		"forget": forgetLabels,
		// try COMMAND... has sh run that command's examples, with the stand-in as their Doris.
		"try": func(ts *testscript.TestScript, _ bool, path []string) {
			example, ok := examples["doris-etl "+strings.Join(path, " ")]
			if !ok {
				ts.Fatalf("there is no such command")
			}
			here := strings.NewReplacer("http://fe:8030", "$HTTP", "fe:9030", "$MYSQL", "PASSWORD=...", "PASSWORD=s3cret")
			ts.Check(ts.Exec("sh", "-exc", here.Replace(example)))
		},
	})
}
