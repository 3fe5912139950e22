"""The browser makes no log row. Its events are played through the ordinary runner, which does."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, count, repeat
from typing import Any

from carilab_experiment.browser.events import BadEvent, Event, Reply, Sitting
from carilab_experiment.materials import Materials
from carilab_experiment.session.display import Answer, Apparatus, Stopped
from carilab_experiment.session.rows import row_maker, time_text
from carilab_experiment.session.runner import Runner
from carilab_protocols import plan
from carilab_protocols.record import Record, Source
from carilab_protocols.timeline import Screen


class Replay:
    """A display that answers each question with the next event, which it takes only when it needs it.

    `answered` is the number of replies that came before the first of `events`.
    """

    def __init__(self, events: Iterable[Event], answered: int = 0) -> None:
        self._events, self._answered = iter(events), answered
        self._untaken: Event | None = None
        self.apparatus = Apparatus()
        self.time = 0.0
        """Of the last event, in seconds since 1970."""

    def sittings(self) -> Iterator[Sitting]:
        """After each, let a runner play to this display until it is `Stopped` or the session is over."""
        while event := self._untaken or next(self._events, None):
            if isinstance(event, Reply):
                raise BadEvent(f"answer {event.index + 1} belongs to no question")
            self._untaken, self.time = None, event.time / 1000
            yield event

    def show(self, screen: Screen) -> Answer:
        if screen.question is None:
            return Answer(0)
        event = next(self._events, None)
        if not isinstance(event, Reply):
            self._untaken = event
            raise Stopped
        if event.index != self._answered:
            raise BadEvent(f"answer {event.index + 1} came in the place of answer {self._answered + 1}")
        answer = event.answer_to(screen)
        self._answered, self.time = self._answered + 1, event.time / 1000
        return answer


def online_records(
    materials: Materials,
    events: Iterable[Event],
    participant: str,
    slot: int,
    source: Source,
    session_of: Callable[[int], str],
    amended: Sequence[Materials] = (),
) -> Iterator[Record]:
    """One person's log, with the events' own times. `session_of` names each sitting by its number, from 1.

    `amended` has what the second and later sittings met, if the study may have changed between them.
    At an event that does not fit, `BadEvent` is raised, after the rows that came before it.
    """
    timeline, replay, records = plan.timeline(materials.study, slot), Replay(events), list[Record]()

    def sit(sitting: Sitting, session: str, met: Materials) -> None:
        row = row_maker(met, sitting.apparatus(), participant, slot, source, online_session=session)

        def store(cells: dict[str, Any]) -> None:
            records.append(row(cells | {"time": time_text(replay.time)}))

        with suppress(Stopped):
            Runner(
                timeline if met is materials else plan.timeline(met.study, slot), replay, store, records
            ).play()

    try:
        later = chain([materials], amended, repeat(materials))
        for number, sitting, met in zip(count(1), replay.sittings(), later):
            sit(sitting, session_of(number), met)
    except BadEvent:
        yield from records
        raise
    yield from records
