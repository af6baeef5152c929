"""The settings that are not specific to a task, grouped by the component that reads them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal, Self

from msgspec import Meta

from streamer.config.cpu_limit import compute_threads_per_task
from streamer.config.validation import Port, PositiveInt, SettingsGroup, declare_setting

DEFAULT_HTTP_PORT = 9464
DEFAULT_CONSOLE_PORT = 9465

Device = Literal["auto", "cpu", "cuda"]


@dataclass(frozen=True)
class DeviceConfig:
    device: Device = "auto"
    threads: int = 1


@dataclass(frozen=True, kw_only=True)
class CacheSettings(SettingsGroup):
    redis_url: str | None = declare_setting(
        None, "The shared cache. Unset: in-process cache only.", is_secret=True
    )
    redis_timeout_ms: PositiveInt = declare_setting(100, "How long a batch waits for Redis.")
    cache_ttl_s: PositiveInt = declare_setting(86_400, "How long Redis keeps a prediction.")
    cache_entries: Annotated[int, Meta(ge=0)] = declare_setting(
        20_000, "Predictions that each task keeps in process."
    )


@dataclass(frozen=True, kw_only=True)
class TaskSettings(CacheSettings):
    """What every task is loaded with. A subclass declares task-specific options."""

    models: Path | None = declare_setting(
        None, "One subdirectory per task, used instead of its starter model.", is_directory=True
    )
    device: Device = declare_setting("auto", "Where the models run.")
    threads: PositiveInt | None = declare_setting(
        None, "For each task's model. Unset: its share of the CPU limit."
    )

    def divide_cpu(self, task_count: int) -> Self:
        """These settings, for one of `task_count` tasks that run at once."""
        return replace(self, threads=self.threads or compute_threads_per_task(task_count))

    def get_device_config(self) -> DeviceConfig:
        return DeviceConfig(self.device, self.threads or compute_threads_per_task(1))


@dataclass(frozen=True, kw_only=True)
class LogSettings(SettingsGroup):
    log_level: Literal["debug", "info", "warning", "error"] = declare_setting(
        "info", "The minimum level of log lines."
    )


@dataclass(frozen=True, kw_only=True)
class ConsoleSettings(SettingsGroup):
    console_host: str = declare_setting(
        "127.0.0.1", "Where the console is served. Off loopback, set a token."
    )
    console_port: Port = declare_setting(DEFAULT_CONSOLE_PORT, "The console's port. 0: any free one.")
    console_token: str | None = declare_setting(None, "The access token of the console.", is_secret=True)


@dataclass(frozen=True, kw_only=True)
class KafkaSettings(SettingsGroup):
    brokers: str | None = declare_setting(
        None, "host:port list. Unset: the Kafka config's, or localhost:9092."
    )
    kafka_config: Path | None = declare_setting(None, "A librdkafka properties file: TLS, SASL, tuning.")
    group: str = declare_setting("railstream", "Each task reads in the consumer group GROUP.TASK.")


@dataclass(frozen=True, kw_only=True)
class TopicSettings(SettingsGroup):
    topic_prefix: str = declare_setting("rail", "Replaces `rail` in every topic name.")
    topics: str = declare_setting("", "Renames topics, as in rail.review=desk,rail.commands.raw=orders.")
    topic_encoding: str = declare_setting(
        "utf-8", "Of the input topics: gb18030, or commands=gb18030 for one."
    )
    create_topics: bool = declare_setting(True, "Create missing topics.")
    topic_partitions: Annotated[int, Meta(ge=1, le=10_000)] = declare_setting(
        6, "Partitions of each created topic."
    )


@dataclass(frozen=True, kw_only=True)
class DeliverySettings(SettingsGroup):
    batch_size: Annotated[int, Meta(ge=1, le=100_000)] = declare_setting(4096, "Maximum messages in a batch.")
    batch_wait_ms: Annotated[int, Meta(ge=0, le=10_000)] = declare_setting(
        2, "How long a batch waits to fill."
    )
    processes: Annotated[int, Meta(ge=1, le=256)] = declare_setting(
        1, "Processes that run each task, each with a copy of its models."
    )
    drain_timeout_s: PositiveInt = declare_setting(20, "Time to finish a batch at a stop or rebalance.")
    stall_timeout_s: PositiveInt = declare_setting(300, "A message that takes longer is dead-lettered.")
    exactly_once: bool = declare_setting(False, "Publish in Kafka transactions, so that nothing is repeated.")


@dataclass(frozen=True, kw_only=True)
class RolloutSettings(SettingsGroup):
    reload_interval_ms: Annotated[int, Meta(ge=0, le=86_400_000)] = declare_setting(
        1000, "How often the model and rule files are checked for changes. 0: never."
    )
    shadow: bool = declare_setting(
        False, "Read the live input, but write only to PREFIX.shadow.NAME.* topics."
    )
    shadow_name: Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_-]{1,64}\Z")] = declare_setting(
        "trial", "The NAME in a shadow worker's topics and consumer groups."
    )
    allow_new_group: bool = declare_setting(
        False, "Start a new consumer group even if it repeats another group's records and alerts."
    )


@dataclass(frozen=True, kw_only=True)
class ServiceSettings(SettingsGroup):
    console: bool = declare_setting(True, "Serve the console.")
    http_host: str = declare_setting("127.0.0.1", "Where /metrics, /ready and /live are served.")
    http_port: Port = declare_setting(DEFAULT_HTTP_PORT, "The port of those endpoints. 0: any free one.")
    log_format: Literal["json", "text"] = declare_setting("json", "The format of the worker's log lines.")
