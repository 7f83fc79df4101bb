package main

import (
	"errors"
	"fmt"
	"io"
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
	cmd := &cobra.Command{
		Use:   "plan (INPUT... (-o FILE | --table DB.TABLE) | JOB_FILE [--date DATE]) --work FOLDER",
		Short: "Freeze a job's input, and divide it into shards",
		Long:  "The job is given as to build or load, or is a job file's.\n\n" + jobHelp,
		Example: `  doris-etl shard plan events/ --columns 'dt, page, users=to_bitmap(user_id)' -o uv.parquet --work work --shards 4
  doris-etl shard plan daily_uv.yaml --date 2026-03-01 --work daily`,
		Args: inputsOrJobFile,
		RunE: func(cmd *cobra.Command, args []string) error {
			if isJobFile(args) {
				return planPeriod(cmd, args[0], sharding)
			}
			if target.Output == "" && target.Table == "" {
				return configs.Invalid(errors.New("shards need -o FILE or --table DATABASE.TABLE"))
			}
			job, err := jobOf(cmd, args, target)
			if err != nil {
				return err
			}
			return planShards(cmd, job, sharding)
		},
	}
	flags := cmd.Flags()
	addWorkFlag(cmd, &sharding.Folder)
	flags.IntVar(&sharding.Shards, "shards", 0, "the `number` of shards that read the input (default: one for every 250 million rows)")
	flags.IntVar(&sharding.Merges, "merges", 0, "the `number` of merges that finish the keys (default: that of shards, up to 256)")
	flags.String("date", "", dateHelp)
	flags.StringVarP(&target.Output, "output", "o", "", outputHelp)
	addLoadFlags(cmd, &target)
	addJSONFlag(cmd, "the plan")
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
	limitHeap(job)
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
	plan, err := loaders.PlanShards(cmd.Context(), job, sharding, options...)
	if err != nil {
		return err
	}
	if wantsJSON(cmd) {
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
