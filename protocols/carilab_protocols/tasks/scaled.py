"""What the tasks share whose answer is a number on a scale or a slider."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Literal, TypeVar

from carilab_protocols.population import Answers, Design
from carilab_protocols.schema.part import BetweenSettings, Repeats, ScaleSettings
from carilab_protocols.tasks.face_task import FaceTask
from carilab_protocols.tasks.task import Trial
from carilab_protocols.timeline import Picture, Scale, Screen
from carilab_protocols.words import quoted, with_minus

if TYPE_CHECKING:
    import numpy as np


class ScaledSettings(BetweenSettings, ScaleSettings):
    answer: Literal["scale", "slider"] = "scale"
    rotate: bool = False
    """Show each face in one condition only, which goes round from participant to participant."""
    repeats: Repeats = 1


Settings = TypeVar("Settings", bound=ScaledSettings)


class ScaledTask(FaceTask[Settings]):
    SCORE = "scale points"
    OF_PAIRS: ClassVar[bool] = False

    @cached_property
    def scale(self) -> Scale:
        return self.settings.scale()

    def scale_screen(self, trial: Trial, pictures: Sequence[Picture]) -> Screen:
        controls = self.screens.by_scale(self.settings.answer, self.scale)
        return self.trial_screen(
            self.question(trial, self.scale.points), pictures, self.message(trial), **controls
        )

    def needed_texts(self) -> list[str]:
        return [*super().needed_texts(), "question"]

    @property
    def default_mean(self) -> float:
        return sum(self.settings.range) / 2

    def answers(self, design: Design, rng: np.random.Generator) -> Answers:
        import numpy as np

        (low, high), step = self.settings.range, self.settings.step
        noise = self.variation(design, rng, self.OF_PAIRS) + rng.normal(size=len(design))
        felt = self.means[design.condition] + noise * (high - low) / 6
        rating = np.clip(low + step * np.round((felt - low) / step), low, high)
        return self.answered(design, rng, np.round(rating, 6))

    def scale_words(self) -> str:
        """Such as: “How distinctive?” on a scale from 1 (typical) to 7 (distinctive)."""
        labels = self.scale.labels or ("", "")
        low, high = (
            with_minus(self.scale.points[end]) + (f" ({labels[end]})" if labels[end] else "")
            for end in (0, -1)
        )
        return f"{quoted(self.wording('question'))} on a {self.settings.answer} from {low} to {high}"
