"""Faust's transport, remade for batches. All that leans on Faust's internals is in this file.

Stock Faust spends four asyncio tasks on every record, and commits offsets without looking at
delivery reports. Here one event carries a whole fetch, and the Source decides what to commit.
"""

import asyncio
import threading
from collections.abc import Iterable
from typing import Any

import faust
from faust.app.base import BootStrategy
from faust.tables.manager import TableManager
from faust.transport import base
from faust.types import TP
from faust.types.tuples import ConsumerMessage

from fraudcore.contract.messages import Record
from stream.consume.source import Source


class BatchSchema(faust.Schema):
    """An event's value is the list of records. Faust never looks inside a payload."""

    def loads_value(self, app: Any, message: Any, **_: Any) -> Any:
        return message.value


class BatchConsumer(base.Consumer):
    def __init__(self, transport: "BatchTransport", **options: Any) -> None:
        super().__init__(transport, **options)
        self.subscribed = asyncio.Event()
        self._source = transport.source
        self._partitions: list[int] = []
        self._handled: asyncio.Future[None] = self.loop.create_future()

    async def pump(self, stop: threading.Event) -> None:
        """Gives the agent one batch at a time until `stop`. Raises what the agent raises."""
        await self.subscribed.wait()
        while not stop.is_set():
            # The fetch may block the event loop, which has nothing else to do meanwhile.
            records = self._source.fetch()
            if self._source.partitions != self._partitions:
                await self._rebalance()
            if records:
                self._handled = self.loop.create_future()
                await self.callback(self._message(records))
                await self._handled
                # Freed now, this memory is still in the processor's cache for the next fetch.
                records.clear()
            else:
                await asyncio.sleep(0)
            self._source.acknowledge()

    async def subscribe(self, topics: Iterable[str]) -> None:
        self._source.subscribe()
        self.subscribed.set()

    def assignment(self) -> set[TP]:
        return {TP(self._source.topic, partition) for partition in self._partitions}

    def ack(self, message: Any) -> bool:
        message.acked = True
        self._unacked_messages.discard(message)
        self._handled.set_result(None)
        return True

    async def on_task_error(self, error: BaseException) -> None:
        self._handled.set_exception(error)

    async def commit(self, *_: Any, **__: Any) -> bool:
        return False

    async def _rebalance(self) -> None:
        self.app.on_rebalance_start()
        await self.on_partitions_revoked(self.assignment())
        self._partitions = self._source.partitions
        await self.on_partitions_assigned(self.assignment())
        self.resume_flow()
        self.app.flow_control.resume()
        self.app.on_rebalance_end()

    def _message(self, records: list[Record]) -> ConsumerMessage:
        last = records[-1]
        timestamp_type, timestamp = last.timestamp()
        return ConsumerMessage(
            topic=last.topic(),
            partition=last.partition(),
            offset=last.offset(),
            timestamp=timestamp,
            timestamp_type=timestamp_type,
            headers=None,
            key=None,
            value=records,
            checksum=None,
            serialized_value_size=0,
            generation_id=self.app.consumer_generation_id,
        )


# The rest of a driver's duties serve tables and per-record fetching, and are never called on.
BatchConsumer.__abstractmethods__ = frozenset()


class BatchTransport(base.Transport):
    Consumer = BatchConsumer
    driver_version = "fraudstream"

    def __init__(self, app: faust.App, source: Source) -> None:
        super().__init__([], app)
        self.source = source


class _NoTables(TableManager):
    """Faust's own would hold up every start and rebalance, to recover no tables."""

    async def wait_until_tables_registered(self) -> None:
        pass

    async def on_rebalance(self, *_: Any) -> None:
        pass


class _Boot(BootStrategy):
    def server(self) -> list[Any]:
        """This leaves out Faust's web server, leader topic, reply topic and producer."""
        return [self.app.consumer, self.app.agents, self.app.topics]


class BatchApp(faust.App):
    BootStrategy = _Boot

    def __init__(self, source: Source) -> None:
        super().__init__(
            "fraudstream",
            # Faust would take settings from some 75 variables with common names, as APP_VERSION.
            env={},
            TableManager=_NoTables,
            key_serializer="raw",
            stream_wait_empty=False,
            topic_allow_declare=False,
            web_enabled=False,
            broker_commit_interval=3600,
        )
        self.transport = BatchTransport(self, source)

    async def run(self, stop: threading.Event) -> None:
        await self.start()
        try:
            await self.consumer.pump(stop)
        finally:
            await self.stop()

    def _init_fixups(self) -> list[Any]:
        """Faust would set up Django whenever DJANGO_SETTINGS_MODULE is in the environment."""
        return []

    def _create_directories(self) -> None:
        pass
