#!/usr/bin/env bash
# One Apache Kafka node on loopback, for tests and trials. Needs Java 25 or later, and Maven 3.10 or later the first time.
#
#   scripts/kafka.sh fetch                              download the jars into .cache/
#   scripts/kafka.sh run [PORT [CONTROLLER_PORT [DIR [NAME=VALUE...]]]]   run in the foreground
#
# DIR holds the data and survives a restart. Each NAME=VALUE is a further broker property.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
pom=$root/scripts/kafka-pom.xml
jars=$root/.cache/kafka-$(cksum <"$pom" | cut -d' ' -f1)

fail() { echo "$1" >&2; exit 1; }

fetch() {
  local major
  major=$(java -version 2>&1 | sed -nE 's/.* version "([0-9]+).*/\1/p') || true
  [ "${major:-0}" -ge 25 ] || fail "The test broker needs Java 25 or later; found ${major:-none}."
  [ -d "$jars" ] && return
  [[ $(mvn --batch-mode --version 2>&1) =~ Apache\ Maven\ (3\.[1-9][0-9]|[4-9]) ]] ||
    fail "Fetching Apache Kafka needs Maven 3.10 or later."
  # Renamed only when complete, so that a broken download is never mistaken for the broker.
  mvn --batch-mode --quiet --file "$pom" org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies \
    -DincludeScope=runtime -DoutputDirectory="$jars.partial" >&2
  mv "$jars.partial" "$jars"
}

run() {
  local port=${1:-9092} controller_port=${2:-9093} data=${3:-$root/.cache/kafka-data}
  mkdir -p "$data"
  printf '%s\n' \
    process.roles=broker,controller \
    node.id=1 \
    "controller.quorum.voters=1@127.0.0.1:$controller_port" \
    "listeners=PLAINTEXT://127.0.0.1:$port,CONTROLLER://127.0.0.1:$controller_port" \
    controller.listener.names=CONTROLLER \
    "log.dirs=$data/logs" \
    offsets.topic.num.partitions=1 \
    offsets.topic.replication.factor=1 \
    transaction.state.log.num.partitions=1 \
    transaction.state.log.replication.factor=1 \
    transaction.state.log.min.isr=1 \
    share.coordinator.state.topic.replication.factor=1 \
    group.initial.rebalance.delay.ms=0 \
    "${@:4}" >"$data/server.properties"
  local java=(java -Xmx768m -XX:+UseSerialGC -Dorg.slf4j.simpleLogger.defaultLogLevel=warn -cp "$jars/*")
  [ -f "$data/logs/meta.properties" ] ||
    "${java[@]}" kafka.tools.StorageTool format --cluster-id cmFpbHN0cmVhbS1sb2NhbA --config "$data/server.properties"
  echo "Starting Kafka on 127.0.0.1:$port"
  exec "${java[@]}" kafka.Kafka "$data/server.properties"
}

case ${1:-} in
  fetch) fetch ;;
  run) fetch; run "${@:2}" ;;
  *) fail "Usage: $0 fetch | run [PORT [CONTROLLER_PORT [DIR [NAME=VALUE...]]]]" ;;
esac
