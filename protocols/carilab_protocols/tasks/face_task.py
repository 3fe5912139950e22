"""What a task that shows faces is built on: the run of trials, with its rests and familiarity questions."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from carilab_protocols.record import FAMILIARITY
from carilab_protocols.tasks.face_answers import FaceAnswers
from carilab_protocols.tasks.face_design import Settings
from carilab_protocols.tasks.face_words import FaceWords
from carilab_protocols.tasks.task import Trial
from carilab_protocols.timeline import (
    YES_NO,
    Ask,
    Count,
    Guard,
    Instruct,
    Picture,
    Question,
    Screen,
    Stage,
    Step,
    Tell,
)


class FaceTask(FaceAnswers[Settings], FaceWords[Settings]):
    @abstractmethod
    def screen(self, trial: Trial) -> Screen:
        """The screen of one trial. `trial_screen` makes most of it."""

    def steps(self, slot: int) -> list[Step]:
        trials = self.trials(slot)
        opening = Instruct((self.screens.page("instructions", total=len(trials)),))
        return [opening, *self.run_of(trials), *self.familiarity_after(trials)]

    def run_of(self, trials: Sequence[Trial]) -> Iterator[Step]:
        for index, trial in enumerate(trials):
            yield from self.rest(index, len(trials))
            yield self.ask(self.numbered(self.screen(trial), index + 1, len(trials), index))

    def numbered(self, screen: Screen, number: int, total: int, index: int | None = None) -> Screen:
        assert screen.question is not None
        question = replace(screen.question, trial=number, index=index)
        return replace(screen, progress=self.screens.progress(number, total), question=question)

    @property
    def _timeout_counter(self) -> str:
        return f"timeouts in {self.name}"

    def ask(self, screen: Screen, when: Guard | None = None) -> Ask:
        if not self.timeout_ms:
            return Ask(screen, when)
        return Ask(
            screen,
            when,
            Count(self._timeout_counter, None),
            if_timeout=self.screens.feedback("too_slow"),
        )

    def rest(self, done: int, total: int) -> Iterator[Tell]:
        """After every so many trials, and after so many timeouts in a row that nobody may be at the keys."""
        every, timeouts = self.context.session.rest_every, self.context.session.rest_after_timeouts
        is_due = every and done % every == 0
        if done and (is_due or (self.timeout_ms and timeouts)):
            when = None if is_due else Guard(self._timeout_counter, at_least=1, multiple_of=timeouts)
            yield Tell(self.screens.page("rest", done=done, total=total), when)

    def familiarity_after(self, trials: Sequence[Trial]) -> Iterator[Step]:
        if self.asks_familiarity:
            faces = list(dict.fromkeys(trial.face for trial in trials))
            page = self.screens.page("familiarity_instructions", total=len(faces))
            # Even without a page this opens a stretch, so that a resumed session repeats no other's.
            yield Instruct(() if page.is_empty else (page,))
            for number, face in enumerate(faces, 1):
                yield Ask(self.screens.familiarity(face, number, len(faces)))

    def question(self, trial: Trial, responses: tuple[str, ...] = YES_NO, **fields: Any) -> Question:
        """The trial in the log's words."""
        columns: dict[str, Any] = {"other_face": trial.other_face, "other_shown": trial.other_shown}
        if trial.condition:
            cell = self.cell(trial.condition)
            columns |= {"series": cell.series, "level": cell.level_text, "viewing": cell.viewing}
        if trial.match is not None:
            columns["match"] = "yes" if trial.match else "no"
        if trial.start is not None:
            columns["start"] = trial.start + 1
        columns |= fields.pop("columns", {})
        name = trial.question or self.name
        return Question(name, 0, trial.face, responses, trial.shown, columns=columns, **fields)

    def trial_screen(
        self,
        question: Question,
        pictures: Sequence[Picture],
        message: str = "",
        before: tuple[Stage, ...] = (),
        kind: str = "trial",
        **fields: Any,
    ) -> Screen:
        """Pictures with the part's exposure, mask, timeout and trigger. A brief one follows a cross."""
        timing = self.timing
        before = before or ((self.screens.fixation,) if timing.exposure_ms else ())
        fields |= {"before": before, "pause_ms": timing.pause_ms} if before else {"early_ms": timing.early_ms}
        return Screen(
            kind,
            message,
            pictures=tuple(pictures),
            exposure_ms=timing.exposure_ms,
            mask_ms=timing.mask_ms,
            timeout_ms=timing.timeout_ms,
            trigger=self.trigger(question.shown[0]),
            question=question,
            **fields,
        )

    def message(self, trial: Trial) -> str:
        return self.screens.text("question", name=self.context.display_name(trial.face))

    @property
    def uses_names(self) -> bool:
        return self.asks_familiarity or "{name}" in self.wording("question")

    def other_pictures(self) -> Iterable[str]:
        """Those that are shown besides the ones compared."""
        return ()

    def needed_pictures(self) -> set[Picture]:
        return {
            Picture(face, name) for face in self.faces for name in (*self.pictures, *self.other_pictures())
        }

    def needed_texts(self) -> list[str]:
        familiarity = [FAMILIARITY] if self.asks_familiarity else []
        return ["instructions", "rest", *familiarity, *(["too_slow"] if self.timeout_ms else [])]
