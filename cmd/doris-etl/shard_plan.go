package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/printable"
	"github.com/doris-etl/doris-etl/internal/schedule"
	"github.com/doris-etl/doris-etl/loaders"
)

func newShardPlanCommand() *cobra.Command {
	var target configs.Target
	var sharding loaders.Sharding
	cmd := newJobCommand(&target)
	cmd.Use, cmd.Short = "plan (JOB_FILE | INPUT... (-o FILE | --table DB.TABLE)) --work FOLDER", "Freeze a job's input, and divide it into shards"
	cmd.Long = cmd.Short + ".\n\nThe job is a job file's, or is given as to build or load.\n\n" + jobHelp
	flags := cmd.Flags()
	addWorkFlag(cmd, &sharding.Folder)
	flags.IntVar(&sharding.Shards, "shards", 0, "how many shards read the input (default: one for every 250 million rows)")
	flags.IntVar(&sharding.Merges, "merges", 0, "how many merges finish the keys (default: as many as shards, up to 256)")
	flags.StringVarP(&target.Output, "output", "o", "", "the .parquet, .csv or .jsonl `file` to write")
	addLoadFlags(cmd, &target)
	flags.String("date", "", "the `date` or hour of a job file (default: the last whole one)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 && configs.IsFile(args[0]) {
			return planPeriod(cmd, args[0], sharding)
		}
		job, err := configs.FromFlags(flags)
		switch {
		case err != nil:
			return err
		case flags.Changed("date") || slices.ContainsFunc(args, configs.IsFile):
			return configs.Invalid(errors.New("shard plan takes either inputs, or one job file and perhaps --date"))
		case target.Output == "" && target.Table == "":
			return configs.Invalid(errors.New("shards need -o FILE or --table DATABASE.TABLE"))
		case flags.Changed("overwrite") && strings.TrimSpace(target.Overwrite) == "":
			return configs.Invalid(errors.New("--overwrite is empty; leave it out to append"))
		}
		job.Source.Paths, job.Targets = args, []configs.Target{target}
		return planShards(cmd, job, sharding)
	}
	return cmd
}

func planPeriod(cmd *cobra.Command, path string, sharding loaders.Sharding) error {
	file, err := readJobFile(cmd, path)
	if err != nil {
		return err
	}
	period, last, err := periodsOf(cmd, "date", file.Calendar)
	if err != nil {
		return err
	} else if period != last {
		return configs.Invalid(fmt.Errorf("a plan is of one period, so give --date an hour, such as %s", period))
	}
	job := file.For(period)
	reload, _ := cmd.Flags().GetBool("reload")
	for i := range job.Targets {
		job.Targets[i].Reload = reload && job.Targets[i].Table != ""
	}
	if err := schedule.CheckMarkers(cmd.Context(), job); err != nil {
		return err
	}
	return planShards(cmd, job, sharding, schedule.Options(file, period)...)
}

func planShards(cmd *cobra.Command, job *configs.Job, sharding loaders.Sharding, options ...loaders.Option) error {
	limitHeap(job)
	plan, err := loaders.PlanShards(cmd.Context(), job, sharding, options...)
	if err != nil {
		return err
	}
	if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
		return printJSON(cmd.OutOrStdout(), struct {
			*loaders.ShardPlan
			Flags []string `json:"step_flags"`
		}{plan, stepFlags(plan, job.S3)})
	}
	printShardPlan(cmd.ErrOrStderr(), plan)
	return nil
}

// stepFlags lead the later steps to a plan, on any machine.
func stepFlags(plan *loaders.ShardPlan, s3 configs.S3) []string {
	flags := []string{"--work=" + plan.Folder, "--id=" + plan.ID}
	for _, flag := range []string{
		"--s3-endpoint=" + s3.Endpoint, "--s3-region=" + s3.Region, "--s3-addressing=" + s3.Addressing,
		fmt.Sprint("--s3-anonymous=", s3.Anonymous), fmt.Sprint("--s3-instance-role=", s3.InstanceRole),
	} {
		if _, value, _ := strings.Cut(flag, "="); value != "" && value != "false" {
			flags = append(flags, flag)
		}
	}
	return flags
}

func printShardPlan(w io.Writer, p *loaders.ShardPlan) {
	if p.Kept {
		fmt.Fprintln(w, "Kept the folder's plan, whose load is unfinished.")
	}
	printInput(w, p.InputSummary)
	for _, d := range p.Dictionaries {
		fmt.Fprintf(w, "Dictionary %s has %s, %s of them new.\n", d.Name, counted(int64(d.Keys), "key"), humanize.Comma(int64(d.Added)))
	}
	fmt.Fprintf(w, "Plan %s in %s has %s from %s (%s).\n", p.ID, printable.String(p.Folder), counted(p.Rows, "row"), counted(int64(p.Files), "file"), size(p.InputBytes))
	fmt.Fprintf(w, "Run %s of up to %s, then %s.\n", counted(int64(p.Shards), "shard"), counted(p.LargestShard, "row"), counted(int64(p.Merges), "merge"))
}
