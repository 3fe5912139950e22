"""Speeded recognition: a name, a cross, and a face that is or is not that person."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from carilab_protocols.counterbalancing import partners, shuffled
from carilab_protocols.population import Answers, Design, recognition_answers
from carilab_protocols.record import PRACTICE, RECOGNITION
from carilab_protocols.schema.conditions import VERIDICAL
from carilab_protocols.schema.part import BetweenSettings
from carilab_protocols.tasks.task import Trial
from carilab_protocols.tasks.yes_no import YesNoTask
from carilab_protocols.timeline import Ask, Instruct, Picture, Screen, Stage, Step
from carilab_protocols.words import counted

if TYPE_CHECKING:
    import numpy as np


class RecognitionSettings(BetweenSettings):
    practice: bool = True
    """Begin with a trial for each of `[faces] practice`."""
    familiarity: bool = True
    """Ask afterwards which of the faces were known."""


class Recognition(YesNoTask[RecognitionSettings]):
    NAME, SETTINGS = RECOGNITION, RecognitionSettings
    SPEEDED = True

    @property
    def uses_names(self) -> bool:
        return True

    @property
    def practice_faces(self) -> tuple[str, ...]:
        return self.context.practice if self.settings.practice else ()

    def trials(self, slot: int) -> list[Trial]:
        return self.square(slot, paired=True)

    def practice_trials(self, slot: int) -> list[Trial]:
        """Each practice face once, half of them under a wrong name."""
        faces = shuffled(self.practice_faces, self.seed, "practice", slot)
        wrong = partners(faces[1::2], faces, self.seed, "practice names", slot)
        return [
            Trial(face, (VERIDICAL,), VERIDICAL, PRACTICE, wrong.get(face, face), match=face not in wrong)
            for face in shuffled(faces, self.seed, "practice order", slot)
        ]

    def steps(self, slot: int) -> list[Step]:
        screens, trials, practice = self.screens, self.trials(slot), self.practice_trials(slot)
        instructions, start = (screens.page(key, total=len(trials)) for key in ("instructions", "start"))
        opening: list[Step] = [Instruct((instructions, start))]
        if practice:
            # Practice faces are strangers, and practice by guessing would teach nothing.
            pages = instructions, screens.page(PRACTICE, total=len(practice))
            right, wrong, too_slow = map(screens.feedback, ("right", "wrong", "too_slow"))
            opening = [Instruct((*pages, *screens.introductions(self.practice_faces)))]
            for number, trial in enumerate(practice, 1):
                screen = self.numbered(replace(self.screen(trial), trigger=None), number, len(practice))
                opening.append(Ask(screen, if_right=right, if_wrong=wrong, if_timeout=too_slow))
            opening.append(Instruct((start,), read_before=(instructions,)))
        return [*opening, *self.run_of(trials), *self.familiarity_after(trials)]

    def screen(self, trial: Trial) -> Screen:
        named = {"name_of": trial.other_face, "other_face": ""}
        name = Stage("name", self.timing.name_ms, self.context.display_name(trial.other_face))
        return self.trial_screen(
            self.question(trial, right="yes" if trial.match else "no", columns=named),
            [Picture(trial.face, trial.condition)],
            before=(name, self.screens.fixation),
            **self.screens.by_key("same", "different"),
        )

    def needed_texts(self) -> list[str]:
        practice = [PRACTICE, "right", "wrong"] if self.practice_faces else []
        familiarity = ["familiarity_instructions"] if self.asks_familiarity else []
        return [*super().needed_texts(), "start", "same", "different", *practice, *familiarity]

    def plan_faults(self) -> Iterator[str]:
        yield from super().plan_faults()
        yield from self.lone_faces("swap names with")

    def answers(self, design: Design, rng: np.random.Generator) -> Answers:
        model = self.simulation
        effects = {
            "rt_effects": self.rt_factors - 1,
            "accuracy_effects": self.planted(model.accuracy_effects),
        }
        model = model.model_copy(
            update={key: dict(zip(self.conditions, sizes, strict=True)) for key, sizes in effects.items()}
        )
        rt_s, right = (
            cells[design.participant, design.face, design.condition]
            for cells in recognition_answers(model, self.conditions, design.participants, design.faces, rng)
        )
        return self.answered(design, rng, right == design.match, right.astype(bool), rt_s.astype(float))

    def procedure(self) -> list[str]:
        timing, practice = self.timing, counted(len(self.practice_faces), "practice trial")
        limit = f"had {timing.timeout_ms:,} ms to indicate" if timing.timeout_ms else "indicated"
        return [
            f"On each of {counted(len(self.faces), 'trial')}, a name ({timing.name_ms:,} ms) and a fixation "
            f"cross ({timing.fixation_ms:,} ms) were followed by a face, shown {self.exposure_words()}.",
            f"Participants {limit} whether name and face were of the same person, as they were on "
            f"{self.match_words()}.",
            *self.group_words("a wrong name came from the face's own group"),
            "Each participant saw each face once in this task; "
            + self.square_words("whether the name matched"),
            *self.closing_words(),
            *(
                [f"The task began with {practice} on other faces, with feedback."]
                if self.practice_faces
                else []
            ),
            *self.familiarity_words(),
        ]
