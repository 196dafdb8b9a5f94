"""A webhook as a destination: when to post again, and when to set an alert aside.

An alert that keeps failing is put off, and the next is tried. Only if that one is taken, and the
first fails once more, does the fault lie with the alert. So an outage sets nothing aside.
"""

import logging
import math
import random
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from fraudcore.contract.reading import ReceivedAlert
from fraudcore.errors import RunError
from fraudstream.delivery.receiver import Answer, Outcome

log = logging.getLogger(__name__)

_TRIES_A_TURN = 3
# An alert that was taken a while ago proves little, so it is held against only so many others.
_MOST_SET_ASIDE_AT_ONCE = 10
_FIRST_WAIT_S = 0.5
_LONGEST_WAIT_S = 30.0


@dataclass(frozen=True)
class Clock:
    now: Callable[[], float] = time.monotonic
    sleep: Callable[[float], None] = time.sleep


class Webhook:
    def __init__(
        self,
        post: Callable[[ReceivedAlert], Answer],
        set_aside: Callable[[ReceivedAlert, str], None],
        patience_s: float = math.inf,
        clock: Clock | None = None,
    ) -> None:
        """It raises RunError once the receiver has done nothing but fail for `patience_s`."""
        self.taken = 0
        self.refused = 0
        self._post = post
        self._set_aside = set_aside
        self._patience_s = patience_s
        self._clock = clock or Clock()
        self._put_off: deque[ReceivedAlert] = deque()
        self._next_post_at = -math.inf
        self._next_new_post_at = -math.inf
        self._wait_s = _FIRST_WAIT_S
        self._give_up_at = math.inf
        self._cause = ""

    def send(self, received: ReceivedAlert) -> None:
        if self._put_off:
            # The long wait is for those that have failed. This one may well be taken.
            self._next_post_at = self._next_new_post_at
        answer = self._take_turn(received, tries=1 if self._put_off else _TRIES_A_TURN)
        if answer.outcome is Outcome.FAILED:
            self._put_off.append(received)
        elif answer.outcome is Outcome.TAKEN:
            self._settle_those_put_off()

    def unfinished(self) -> Iterable[ReceivedAlert]:
        return self._put_off

    def tend(self) -> None:
        if self._put_off and self._clock.now() >= self._next_post_at:
            self._retry_oldest()

    def finish(self) -> None:
        while self._put_off:
            self._retry_oldest()

    def _retry_oldest(self) -> None:
        """It stays among the unfinished while it is being posted."""
        self._put_off.rotate(-1)
        answer = self._take_turn(self._put_off[-1], tries=1)
        if answer.outcome is not Outcome.FAILED:
            self._put_off.pop()
        if answer.outcome is Outcome.TAKEN:
            self._settle_those_put_off()

    def _settle_those_put_off(self) -> None:
        """Call it just after an alert was taken, which shows that the receiver works."""
        most_refused = self.refused + _MOST_SET_ASIDE_AT_ONCE
        while self._put_off and self.refused < most_refused:
            answer = self._take_turn(self._put_off[0])
            if answer.outcome is Outcome.FAILED:
                self._refuse(self._put_off[0], answer)
            self._put_off.popleft()

    def _take_turn(self, received: ReceivedAlert, tries: int = _TRIES_A_TURN) -> Answer:
        """Posts until the alert is taken, is set aside, or has failed `tries` times."""
        while True:
            self._wait()
            answer = self._post(received)
            if answer.outcome is Outcome.GONE:
                raise RunError("The webhook answered 410, so it wants no more alerts. They wait.")
            if answer.outcome is Outcome.REFUSED:
                self._refuse(received, answer)
                return answer
            if answer.outcome is Outcome.TAKEN:
                self.taken += 1
                self._start_afresh()
                return answer
            self._back_off(answer)
            tries -= answer.outcome is Outcome.FAILED
            if not tries:
                return answer

    def _refuse(self, received: ReceivedAlert, answer: Answer) -> None:
        self._set_aside(received, answer.cause)
        self.refused += 1
        self._start_afresh()
        self._next_post_at = self._next_new_post_at
        id_ = received.alert.transaction_id
        log.error("The webhook %s to alert %r, which is kept for --resend.", answer.cause, id_)

    def _wait(self) -> None:
        if self._next_post_at > self._give_up_at:
            raise RunError(f"The webhook {self._cause}. The next run tries again.")
        self._clock.sleep(max(0.0, self._next_post_at - self._clock.now()))

    def _start_afresh(self) -> None:
        self._wait_s = _FIRST_WAIT_S
        self._give_up_at = math.inf

    def _back_off(self, answer: Answer) -> None:
        now = self._clock.now()
        # Chance keeps several senders from coming back at the same moment.
        wait_s = max(self._wait_s * random.uniform(0.75, 1), answer.retry_after_s)
        self._wait_s = min(2 * self._wait_s, _LONGEST_WAIT_S)
        self._next_post_at = now + wait_s
        self._next_new_post_at = now + max(_FIRST_WAIT_S, answer.retry_after_s)
        self._give_up_at = min(self._give_up_at, now + self._patience_s)
        self._cause = answer.cause
        log.warning("The webhook %s. Trying again within %.1f s.", answer.cause, wait_s)
