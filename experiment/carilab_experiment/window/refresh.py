"""The screen's refresh, and durations as whole frames of it."""

from dataclasses import dataclass
from itertools import pairwise
from statistics import quantiles
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from carilab_experiment.window.psychopy_window import Window

FASTEST_SCREEN_HZ = 550
STEADYING = "Switch vertical sync on and variable refresh (G-Sync, FreeSync) off, and close other programs."


@dataclass(frozen=True)
class Refresh:
    frame_s: float
    """The median time from one flip to the next."""
    spread_s: float
    """The interquartile range of those times."""

    @classmethod
    def measure(cls, window: "Window", flips: int = 40) -> "Refresh":
        times = [window.flip(None) for _ in range(10 + flips)][10:]
        low, median, high = quantiles(later - earlier for earlier, later in pairwise(times))
        return cls(median, high - low)

    @property
    def hz(self) -> float:
        return 1 / self.frame_s

    @property
    def is_steady(self) -> bool:
        return self.spread_s <= self.frame_s / 10 and self.hz <= FASTEST_SCREEN_HZ

    def frames(self, ms: int) -> int:
        return max(round(ms / 1000 / self.frame_s), 1)

    def last_moment(self, onset: float, ms: int) -> float:
        """When to ask for the flip that ends a stage: early in the last of its frames."""
        return onset + (self.frames(ms) - 0.75) * self.frame_s

    def late_frames(self, onset: float, offset: float, ms: int) -> int:
        """By how many frames a stage outlasted its `ms`."""
        return max(round((offset - onset) / self.frame_s) - self.frames(ms), 0)
