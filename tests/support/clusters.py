"""Brokers of a test's own, to kill and to restart."""

from contextlib import contextmanager

from fraudstream.local_kafka.node import LocalKafka, free_port, new_cluster_id


def kill(node):
    node.process.kill()
    node.process.wait()


def revive(node):
    node.launch()
    node.wait_until_ready()


@contextmanager
def running(*nodes):
    for node in nodes:
        node.launch()
    try:
        for node in nodes:
            node.wait_until_ready()
        yield nodes
    finally:
        for node in nodes:
            kill(node)


def replicated(folder):
    ports = {number: (free_port(), free_port()) for number in (1, 2, 3)}
    voters = ",".join(f"{number}@127.0.0.1:{port}" for number, (_, port) in ports.items())
    shared = {
        "controller.quorum.voters": voters,
        "offsets.topic.replication.factor": 3,
        "transaction.state.log.replication.factor": 3,
        "transaction.state.log.min.isr": 2,
    }
    cluster_id = new_cluster_id()
    return [
        LocalKafka(
            folder / str(number),
            port,
            shared
            | {
                "node.id": number,
                "listeners": f"PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}",
            },
            cluster_id=cluster_id,
        )
        for number, (port, controller) in ports.items()
    ]
