"""The contract with Faust's internals. Run these first when its pin moves."""

import asyncio
import threading

import pytest

from stream.consume.transport import BatchApp, BatchSchema
from tests.support.records import Record

BATCHES = [[Record(b"1"), Record(b"not JSON")], [], [Record(None)], [Record(b"4")]]


class ScriptedSource:
    topic = "in"

    def __init__(self, log, stop):
        self.partitions, self._batches, self._log, self._stop = [], list(BATCHES), log, stop

    def subscribe(self):
        self._log.append("subscribe")

    def fetch(self):
        self.partitions = [3] if len(self._batches) > 1 else [3, 4]
        if len(self._batches) == 1:
            self._stop.set()
        return list(self._batches.pop(0))  # a copy, since the transport empties it

    def acknowledge(self):
        self._log.append("acknowledge")


def run(log, fail_at=None):
    async def main():
        stop = threading.Event()
        app = BatchApp(ScriptedSource(log, stop))

        @app.on_partitions_assigned.connect
        async def assigned(_, partitions, **__):
            log.append(sorted(place.partition for place in partitions))

        @app.agent(app.topic("in", schema=BatchSchema()), name="agent")
        async def agent(stream):
            async for event in stream.noack().events():
                await asyncio.sleep(0.01)
                if event.value == fail_at:
                    raise RuntimeError("planted")
                log.append(list(event.value))
                event.ack()

        await app.run(stop)

    asyncio.run(main())


def test_the_agent_gets_whole_batches_and_each_is_acknowledged_after_it():
    run(log := [])
    assert log == [
        *("subscribe", [3], BATCHES[0], "acknowledge", "acknowledge", BATCHES[2], "acknowledge"),
        *([3, 4], BATCHES[3], "acknowledge"),
    ]


def test_a_batch_that_fails_is_not_acknowledged_and_ends_the_app():
    with pytest.raises(RuntimeError, match="planted"):
        run(log := [], fail_at=BATCHES[0])
    assert log == ["subscribe", [3]]
