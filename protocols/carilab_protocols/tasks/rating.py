"""Rating: one picture on a scale or a slider, alone or beside a reference picture of the same person."""

from collections.abc import Iterable, Iterator

from carilab_protocols.errors import suggest
from carilab_protocols.tasks.scaled import ScaledSettings, ScaledTask
from carilab_protocols.tasks.task import Trial
from carilab_protocols.timeline import Picture, Screen
from carilab_protocols.words import counted


class RatingSettings(ScaledSettings):
    reference: str | None = None
    """A picture that stands on the left in every trial, such as the person's neutral face."""


class Rating(ScaledTask[RatingSettings]):
    NAME, SETTINGS = "rating", RatingSettings

    def trials(self, slot: int) -> list[Trial]:
        settings = self.settings
        return [
            Trial(face, (condition,), condition, other_shown=settings.reference or "")
            for face, condition, _ in self.rounds(
                self.faces, slot, rotate=settings.rotate, repeats=settings.repeats
            )
        ]

    def screen(self, trial: Trial) -> Screen:
        names = filter(None, [trial.other_shown, trial.condition])
        return self.scale_screen(trial, [Picture(trial.face, name) for name in names])

    def other_pictures(self) -> Iterable[str]:
        return filter(None, [self.settings.reference])

    def faults(self) -> Iterator[str]:
        yield from super().faults()
        reference, made = self.settings.reference, self.context.condition_set.cells
        if reference is not None and reference not in made:
            yield self.fault(f"reference: the study has no picture '{reference}'. {suggest(reference, made)}")

    def procedure(self) -> list[str]:
        settings = self.settings
        reference = settings.reference and self.called(settings.reference)
        beside = (
            f", to the right of a reference picture of the same person ({reference})" if reference else ""
        )
        return [
            f"On each of {counted(self.trial_count(), 'trial')}, one of {counted(len(self.faces), 'face')} "
            f"was shown {self.exposure_words()}{beside}, and participants answered {self.scale_words()}.",
            self.rounds_words("face", rotate=settings.rotate, repeats=settings.repeats),
            *self.closing_words(),
        ]
