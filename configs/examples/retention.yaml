# yaml-language-server: $schema=../job.schema.json
# For each app and day: the users of the last seven days, and how many of the day
# before's came back.
name: retention
include: connection.yaml
schedule: "0 3 * * *"
source:
  paths: ["${LAKE}/events/dt={date-6..date}/"]
  wait_for: _SUCCESS
targets:
  - table: dw.retention
    create_table: true
    overwrite: "{date}"
    columns:
      - day=to_date('{date}')
      - app
      - week_users=to_bitmap(user_id)
      - day_before=to_bitmap(if(dt = '{date-1}', user_id, NULL))
      - returned=bitmap_count(bitmap_and(
          to_bitmap(if(dt = '{date-1}', user_id, NULL)),
          to_bitmap(if(dt = '{date}', user_id, NULL))))
