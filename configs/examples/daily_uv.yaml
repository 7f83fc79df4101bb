# yaml-language-server: $schema=../job.schema.json
# Each page's exact visitors for a day, and a file of each app's estimate, from one scan.
name: daily_uv
include: connection.yaml
schedule: "30 2 * * *"
source:
  paths: ["${LAKE}/events/dt={date}/"]
  wait_for: _SUCCESS
where: event = 'view'
targets:
  - table: dw.page_uv
    create_table: true
    overwrite: "{date}"
    columns: dt=to_date(dt), page, users=to_bitmap(user_id), pv=count(*)
  - output: out/app-{date}.parquet
    columns: app, uv=hll_hash(device)
