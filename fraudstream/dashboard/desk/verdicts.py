"""Sends a person's verdicts to the labels topic."""

import logging
import math
import threading
import time
from dataclasses import replace
from datetime import UTC, datetime
from http import HTTPStatus
from sqlite3 import Connection, Row
from typing import Annotated

from pydantic import BaseModel, Field, StrictBool

from fraudcore.contract.labels import LABELS_KEPT_S, LONGEST_NOTE, label_for
from fraudcore.contract.messages import FROM_REVIEW, Label
from fraudcore.contract.reading import parse_alert
from fraudcore.contract.sensitive import mask_card_numbers
from fraudcore.contract.times import iso_date
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.retention import keep_at_least
from fraudcore.kafka.sender import DeliveryError, Sender
from fraudstream.dashboard.desk import RefusedError
from fraudstream.dashboard.desk.claims import Claims, Seat
from fraudstream.dashboard.index.adding import NewLabel, add_labels
from fraudstream.dashboard.index.cases import MOST_OPEN_SHOWN
from fraudstream.dashboard.index.database import writing
from fraudstream.dashboard.index.standing import IndexedLabel, closing_label, labels_of

log = logging.getLogger(__name__)

_SETTINGS = {"linger.ms": 0, "message.timeout.ms": 8000}
_ALERTS_FOR_THE_CLOCK = 1000
_LARGEST_ZONE_OFFSET_S = 14 * 3600


class Verdict(BaseModel):
    alerts: Annotated[dict[str, int], Field(min_length=1, max_length=MOST_OPEN_SHOWN)]
    """Each transaction's id, with how many verdicts it had when the person saw it."""
    fraud: StrictBool | None
    """None withdraws the last verdict."""
    note: Annotated[str, Field(max_length=LONGEST_NOTE)] = ""


class Verdicts:
    def __init__(self, cluster: Cluster, database: Connection, claims: Claims) -> None:
        self._kafka = cluster.kafka
        self._database = database
        self._claims = claims
        self._topic = cluster.kafka.topics.labels
        self._record_limit = cluster.prepare_to_write([self._topic])
        keep_at_least(cluster, self._topic, LABELS_KEPT_S, needed_for="training")
        self._sender = Sender(self._kafka, self._record_limit, _SETTINGS)
        self._lock = threading.Lock()

    def give(self, seat: Seat, verdict: Verdict) -> None:
        """Returns only once the broker has every label. It may block for several seconds."""
        with self._lock:
            labels = labels_of(self._database, verdict.alerts)
            latest = self._database.execute(
                "SELECT time, sent_at, replay FROM alerts WHERE list = 'live' "
                f"ORDER BY number DESC LIMIT {_ALERTS_FOR_THE_CLOCK}"
            ).fetchall()
            now = time.time()
            new = []
            for id_, verdicts_seen in verdict.alerts.items():
                alert = self._alert(id_, seat)
                earlier = labels.get(id_, [])
                _refuse_if_changed(earlier, verdicts_seen)
                known_at = _time_on_its_clock(alert, latest, earlier, now)
                label = _as_label(alert, verdict, seat.person, known_at, now)
                new.append(NewLabel(label, sent_ms=int(1000 * now), known_at=known_at))
            self._send([one.label for one in new])
            with writing(self._database):
                add_labels(self._database, new)

    def _alert(self, id_: str, seat: Seat) -> Row:
        query = "SELECT * FROM alerts JOIN messages USING (number) WHERE id = ? AND kind = 'live'"
        alert: Row | None = self._database.execute(query, [id_]).fetchone()
        if alert is None:
            raise RefusedError(HTTPStatus.NOT_FOUND, "There is no such alert.")
        holder = self._claims.holders().get(alert["case_key"], seat)
        if holder != seat:
            raise RefusedError(HTTPStatus.CONFLICT, f"{holder.person} has this case now.")
        return alert

    def _send(self, labels: list[Label]) -> None:
        try:
            self._sender.send_by_id(self._topic, labels)
            self._sender.confirm()
        except DeliveryError as error:
            log.warning("A verdict was not confirmed. %s", error)
            self._sender.abandon(grace_s=0)
            self._sender = Sender(self._kafka, self._record_limit, _SETTINGS)
            raise RefusedError(HTTPStatus.GATEWAY_TIMEOUT, str(error)) from None


def _time_on_its_clock(
    alert: Row, latest: list[Row], earlier: list[IndexedLabel], now: float
) -> int:
    """History needs to know when this was known, by the times that transactions carry.

    Those may be in a local zone, or a replay's. The latest alerts show how far off they are.
    The one that is furthest ahead counts, since the others may only have been sent late.
    """
    alike = [one for one in (alert, *latest) if one["replay"] == alert["replay"]]
    leads = [one["time"] - one["sent_at"] for one in alike if one["time"] is not None]
    likely = [lead for lead in leads if lead <= _LARGEST_ZONE_OFFSET_S]
    present: float = now + max(likely or leads, default=0)
    # It may come before neither its own transaction nor the verdict that it replaces.
    not_before: list[float] = [
        alert["time"] or 0,
        *(one.known_at for one in earlier if one.is_review),
    ]
    return math.ceil(max(present, *not_before))


def _refuse_if_changed(labels: list[IndexedLabel], verdicts_seen: int) -> None:
    if (closing := closing_label(labels)) and not closing.is_review:
        message = "A chargeback or another label has decided one of these alerts."
        raise RefusedError(HTTPStatus.CONFLICT, message)
    if sum(label.is_review for label in labels) != verdicts_seen:
        message = "One of these alerts has had another verdict since you saw it."
        raise RefusedError(HTTPStatus.CONFLICT, message)


def _as_label(alert: Row, verdict: Verdict, person: str, known_at: int, now: float) -> Label:
    return replace(
        label_for(parse_alert(alert["body"]), fraud=bool(verdict.fraud)),
        known_at=iso_date(known_at) or known_at,
        source=FROM_REVIEW,
        by=person,
        note=mask_card_numbers(verdict.note.strip()) or None,
        decided_at=datetime.fromtimestamp(now, UTC).isoformat(),
        withdrawn=verdict.fraud is None,
    )
