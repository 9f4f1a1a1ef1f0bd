"""What a reader is. Subclass it to read answers of your own kind."""


class Reader:
    """Finds the answer in a reply. This one reads free text, which has none to vote on."""

    name = "text"
    votes = False
    """Whether replies hold an answer that can be counted."""
    checks_gold = False
    """Whether reading the task's target text gives the gold answer, for the reader's own score."""
    allows_working = True
    """Whether a reply may reason before it answers. Free text never may."""
    cue = "The final answer is"
    """Words that a model can only go on from with its answer."""

    def __init__(self, instruction: str = "") -> None:
        self.instruction = instruction
        """The sentence that tells an agent how to give its answer."""

    @property
    def has_few_options(self) -> bool:
        """So few that two wrong replies often agree."""
        return self.name in ("letter", "choice", "word")

    @property
    def is_open(self) -> bool:
        """Its answers can be counted, and wrong ones scatter, so two models seldom share one."""
        return self.votes and not self.has_few_options

    def read(self, reply: str, question: str) -> str | None:
        """The answer that `reply` gives, in one spelling for equal answers, or `None`."""
        return None

    def excerpt(self, reply: str, question: str) -> str | None:
        """The same answer as the reply words it, for a task that scores the answer alone."""
        return self.read(reply, question)

    def same(self, first: str, second: str) -> bool:
        """Whether two answers from `read` count as one vote."""
        return first == second
