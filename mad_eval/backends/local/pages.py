"""Which tokens' keys and values lie in which page, so that no prefix is computed twice.

Pages form a tree whose paths are token sequences. A full page is shared; one that matches only in
part is copied. A page that no sequence holds stays in the tree until its memory is wanted.
"""

from dataclasses import dataclass, field

PAGE = 64
"""Tokens in a page."""
_SPARE, _ROOMY = 1.2, 2
"""All pages, as a multiple of the most that were ever held at once, so memory stays flat. Where
there is room, a whole batch's prefixes outlast the next batch, in which they may be wanted."""


def pages_for(tokens: int) -> int:
    return -(-tokens // PAGE)


def common_length(a: list[int] | str, b: list[int] | str) -> int:
    for place, (one, other) in enumerate(zip(a, b, strict=False)):
        if one != other:
            return place
    return min(len(a), len(b))


@dataclass(frozen=True, slots=True)
class Prefix:
    length: int
    shared: list[int]
    partial: int | None
    """The page that holds the rest of the `length` tokens, and then others."""


@dataclass(slots=True)
class _Page:
    parent: int
    holders: int = 1
    tokens: list[int] = field(default_factory=list)
    children: set[int] = field(default_factory=set)


class Pages:
    _ROOT = -1

    def __init__(self, capacity: int, usual: int = 0) -> None:
        self.capacity, self._usual = capacity, usual
        self._pages = {self._ROOT: _Page(self._ROOT)}
        self._idle: dict[int, None] = {}
        """Oldest first. A page is always ahead of its parent."""
        self._most_held = 0

    @property
    def held(self) -> int:
        return len(self._pages) - 1 - len(self._idle)

    def find(self, tokens: list[int]) -> Prefix:
        """The longest prefix of `tokens` that has been computed."""
        shared: list[int] = []
        while True:
            start = len(shared) * PAGE
            wanted = tokens[start : start + PAGE]
            children = self._pages[shared[-1] if shared else self._ROOT].children
            matches = ((common_length(self._pages[c].tokens, wanted), c) for c in children)
            length, page = max(matches, default=(0, 0))
            if length < PAGE:
                return Prefix(start + length, shared, page if length else None)
            shared.append(page)

    def count_held(self, pages: list[int]) -> int:
        return sum(page not in self._idle for page in pages)

    def hold(self, pages: list[int]) -> None:
        for page in pages:
            self._pages[page].holders += 1
            self._idle.pop(page, None)

    def release(self, pages: list[int]) -> None:
        for page in reversed(pages):
            self._pages[page].holders -= 1
            if not self._pages[page].holders:
                self._idle[page] = None

    def extend(self, pages: list[int]) -> None:
        """Add an empty page to a sequence's own. The caller has seen that `held < capacity`."""
        self._most_held = max(self._most_held, self.held + 1)
        page = len(self._pages) - 1
        kept = max(_SPARE * self._most_held, min(_ROOMY * self._most_held, self._usual)) + 8
        if self._idle and page >= min(self.capacity, kept):
            page = next(iter(self._idle))
            del self._idle[page]
            self._pages[self._pages[page].parent].children.remove(page)
        parent = pages[-1] if pages else self._ROOT
        self._pages[page] = _Page(parent)
        self._pages[parent].children.add(page)
        pages.append(page)

    def record(self, pages: list[int], tokens: list[int], start: int, end: int) -> None:
        """Offer `tokens[start:end]`, now computed, to later sequences."""
        for index in range(start // PAGE, pages_for(end)):
            self._pages[pages[index]].tokens = tokens[index * PAGE : min(end, (index + 1) * PAGE)]
