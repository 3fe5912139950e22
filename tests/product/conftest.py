import pytest

from carilab_analysis.comparisons.section import ComparisonSection
from carilab_analysis.tasks.choice import ChoiceSection


@pytest.fixture
def without_figures(monkeypatch):
    """Drawing takes most of a small analysis's time. A section that has no caption has no figure."""
    for section in (ChoiceSection, ComparisonSection):
        monkeypatch.setattr(section, "caption", "")
