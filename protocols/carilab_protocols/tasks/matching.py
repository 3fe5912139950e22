"""Matching: two photos side by side, of one person or of two."""

from collections.abc import Iterator
from functools import cached_property

from carilab_protocols.counterbalancing import crossed_row, latin_order, recognition_cell, shuffled
from carilab_protocols.tasks.task import Trial
from carilab_protocols.tasks.yes_no import TwoPhotoSettings, TwoPhotoTask
from carilab_protocols.timeline import Picture, Screen
from carilab_protocols.words import counted


class Matching(TwoPhotoTask[TwoPhotoSettings]):
    NAME, SETTINGS = "matching", TwoPhotoSettings

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        """A pair has one trial. If anybody came twice, having seen them before would hint at the answer."""
        groups = [shuffled(group, self.seed, "pairs") for group in self.face_groups]
        return [pair for group in groups for pair in zip(group[::2], group[1::2], strict=False)]

    @property
    def block_size(self) -> int:
        return 2 * super().block_size

    def trial_count(self) -> int:
        return len(self.pairs)

    def trials(self, slot: int) -> list[Trial]:
        conditions, turn = self.share_of(slot)
        size, trials = len(conditions), {}
        for index, pair in enumerate(self.pairs):
            # The two change roles whenever the Latin square has come full circle.
            face, foil = pair[::-1] if (turn - 1) // (2 * size) % 2 else pair
            place, match = recognition_cell(turn, index, size)
            name = conditions[place]
            trials[pair] = Trial(
                face, (name,), name, "", face if match else foil, self.second_photo[name], match
            )
        order = latin_order(shuffled(trials, self.seed, "faces"), crossed_row(turn, len(trials), 2 * size))
        return [trials[pair] for pair in order]

    def screen(self, trial: Trial) -> Screen:
        return self.trial_screen(
            self.question(trial, right="yes" if trial.match else "no"),
            [Picture(trial.face, trial.condition), Picture(trial.other_face, trial.other_shown)],
            self.message(trial),
            (self.screens.fixation,),
            **self.screens.by_key("same", "different"),
        )

    def needed_texts(self) -> list[str]:
        return [*super().needed_texts(), "same", "different"]

    def plan_faults(self) -> Iterator[str]:
        yield from super().plan_faults()
        yield from self.lone_faces("be paired with")

    def procedure(self) -> list[str]:
        paired, people = 2 * len(self.pairs), len(self.faces)
        who = f"The {paired:,} people" if paired == people else f"Of the {people:,} people, {paired:,}"
        return [
            f"On each of {counted(len(self.pairs), 'trial')}, a fixation cross ({self.timing.fixation_ms:,} "
            f"ms) was followed by two faces, shown side by side {self.exposure_words()}, and participants "
            "indicated whether they were of one person or two.",
            f"The left picture was in one condition {self.condition_words()}. The right one was "
            f"{self.second_photo_words()}, of the same person on {self.match_words()} and otherwise of "
            "another.",
            f"{who} formed fixed pairs, with one trial each, so that nobody was seen in two trials.",
            *self.group_words("each pair came from one group"),
            "Each of a pair stood on the left for half of the participants; "
            + self.square_words("whether the photos matched"),
            *self.closing_words(),
        ]
