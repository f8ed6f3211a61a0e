"""What was wrong with an input, in bounded memory."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from monitor.formats import skipped_lines
from monitor.inputs.calls import Rejection

EXAMPLES = 20


@dataclass
class Faults:
    """Every rejection counted by reason, the first few of each in full, skips and warnings."""

    reasons: Counter[str] = field(default_factory=Counter)
    examples: list[Rejection] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)

    @property
    def rejected(self) -> int:
        return self.reasons.total()

    def note(self, rejections: Iterable[Rejection] = (), warnings: Iterable[str] = ()) -> None:
        for rejection in rejections:
            self.reasons[rejection.reason] += 1
            if self.reasons[rejection.reason] <= EXAMPLES:
                self.examples.append(rejection)
        self.warnings += [warning for warning in warnings if warning not in self.warnings]

    def why_empty(self) -> str:
        """Explain an input that gave no call."""
        if not self.examples:
            return ". ".join(["there are no calls to replay", *skipped_lines(self.skipped)])
        first = self.examples[0]
        return f"all {self.rejected:,} rows were rejected; {first.place}: {first.message}"
