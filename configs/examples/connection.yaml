# yaml-language-server: $schema=../job.schema.json
# What the other examples share. The password comes from DORIS_PASSWORD.
timezone: Asia/Shanghai
doris:
  http: ${DORIS_HTTP:-http://fe:8030}
  mysql: ${DORIS_MYSQL:-fe:9030}
  user: etl
