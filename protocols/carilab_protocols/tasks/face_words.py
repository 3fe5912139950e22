"""The phrases that the methods paragraphs of the tasks with faces share."""

from collections.abc import Iterator

from carilab_protocols.tasks.condition_names import called, told_apart
from carilab_protocols.tasks.face_design import FaceDesign, Settings
from carilab_protocols.words import level_words, listed, spoken, times

MOST_LISTED = 9


class FaceWords(FaceDesign[Settings]):
    def called(self, name: str) -> str:
        """What a sentence calls one of the study's pictures, or a condition of this part."""
        cell = self.cell(name)
        return called(name, cell.series, cell.level, cell.viewing)

    @property
    def condition_names(self) -> dict[str, str]:
        """What a sentence calls each condition."""
        return told_apart({name: self.called(name) for name in self.conditions})

    def exposure_words(self) -> str:
        timing = self.timing
        shown = f"for {timing.exposure_ms:,} ms" if timing.exposure_ms else "until the answer"
        return shown + (f" and followed by a noise mask ({timing.mask_ms:,} ms)" if timing.mask_ms else "")

    def condition_words(self, last: str = "or") -> str:
        """Follows "one condition" or, with `last="and"`, "each condition"."""
        if self.between:
            return "of the participant's group"
        if len(self.conditions) > MOST_LISTED:
            return f"({len(self.conditions)} in all)"
        return f"({listed(self.condition_names.values(), last)})"

    def rounds_words(self, item: str, *, rotate: bool, repeats: int) -> str:
        shown = f"Each {item} was shown {times(repeats)}"
        if len(self.share_of(1)[0]) == 1:
            return f"{shown}, in random order."
        if rotate:
            return (
                f"{shown}, in one condition {self.condition_words()}, which was rotated across participants "
                "by a Latin square. The order was random."
            )
        return f"{shown} in each condition {self.condition_words('and')}, in random order."

    def group_words(self, purpose: str) -> Iterator[str]:
        """`purpose` says what stayed within each of `[session] name_groups`."""
        if len(self.face_groups) > 1:
            yield f"The faces formed {self.context.group_sizes(self.faces)}, and {purpose}."

    def _between_words(self) -> str:
        firsts = [conditions[0] for conditions in self.groups.values()]
        if self.between == "level":
            return f"The level ({listed((level_words(self.cell(one).level or 0) for one in firsts), 'or')})"
        if self.between == "viewing":
            return f"The way of viewing ({listed(map(spoken, self.groups), 'or')})"
        return f"The condition ({listed(map(self.condition_names.__getitem__, firsts), 'or')})"

    def closing_words(self) -> Iterator[str]:
        """What any part may have, and few do."""
        if len(self.groups) > 1:
            yield f"{self._between_words()} varied between participants, who were assigned in turn."
        if self.timeout_ms and not self.SPEEDED:
            yield f"An answer had to come within {self.timeout_ms:,} ms."
        if self.sends_triggers:
            yield "A trigger marked each onset."

    def familiarity_words(self) -> Iterator[str]:
        if self.asks_familiarity:
            yield "Afterwards, participants said of each name whether they knew what the person looked like."
