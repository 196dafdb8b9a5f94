"""Finds the transactions that a chargeback file names, to learn what their labels should carry."""

from collections.abc import Collection

from fraudcore.contract.feed_file import FeedFile
from fraudcore.contract.keys import read_key
from fraudcore.contract.labels import label_for
from fraudcore.contract.messages import REPLAY_FIELD, Label
from fraudcore.contract.reading import read_alert
from fraudcore.contract.schema import Schema
from fraudcore.contract.values import read_id
from fraudcore.errors import SetupError
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start
from models.history.labels import with_keys
from models.history.tokens import Tokens
from stream import reported
from stream.decode.batch import Batch
from stream.decode.decoders import Decoders


def among_alerts(cluster: Cluster, ids: Collection[str], *, has_model: bool) -> dict[str, Label]:
    """Alerts are kept for far longer than transactions, so they are looked through first."""
    found: dict[str, Label] = {}
    with Reader(cluster, cluster.kafka.topics.alerts, Start(), fixed=True) as reader:
        for records in reader.backlog():
            # Workers key an alert by its id, which spares reading all but one of each batch.
            wanted = [one for one in records if (one.key() or b"").decode(errors="replace") in ids]
            for received in filter(None, map(read_alert, wanted + records[-1:])):
                alert = received.alert
                if alert.history and not has_model:
                    raise SetupError(
                        "The alerts come from a model with history, so a label has to say where "
                        "its fraud was: name the workers' bundle with --model."
                    )
                if alert.transaction_id in ids:
                    found.setdefault(alert.transaction_id, label_for(alert, fraud=True))
    return found


def among_transactions(
    cluster: Cluster, ids: Collection[str], schema: Schema, feed: FeedFile, tokens: Tokens | None
) -> dict[str, Label]:
    """No feature is read, so a record that the model refused is found too."""
    roles = Schema((), schema.time, schema.amount, id=schema.id, time_style=schema.time_style)
    decoder = Decoders(feed, cluster.kafka.registry, (*schema.keys, REPLAY_FIELD)).make(roles)
    found: dict[str, Label] = {}
    with Reader(cluster, cluster.kafka.topics.transactions, Start(), fixed=True) as reader:
        for records in reader.backlog():
            if len(found) == len(ids):
                break
            batch = decoder.decode(records)
            for row, id_ in enumerate(batch.ids):
                if id_ in ids and id_ not in found:
                    keys = {name: read_key(batch.fields[name][row]) or "" for name in schema.keys}
                    found[id_] = with_keys(_label_of(batch.only([row])), keys, schema, tokens)
    return found


def _label_of(single: Batch) -> Label:
    return Label(
        transaction_id=single.ids[0],
        fraud=True,
        amount=reported.amounts(single)[0],
        transaction_time=reported.times(single)[0],
        synthetic=reported.synthetic(single)[0],
        replay=read_id(single.fields[REPLAY_FIELD][0]) or None,
    )
