import random

from mad_eval.backends.local.pages import PAGE, Pages, pages_for


def test_a_found_prefix_holds_the_right_tokens_and_memory_stays_flat():
    rng = random.Random(0)
    pages, memory, held, reused = Pages(10_000), {}, [], 0
    parts = [[rng.randrange(3) for _ in range(rng.randint(1, 100))] for _ in range(6)]
    for _ in range(1500):
        tokens = [token for part in rng.choices(parts, k=3) for token in part]
        prefix = pages.find(tokens)
        sources = prefix.shared + ([] if prefix.partial is None else [prefix.partial])
        stored = [token for page in sources for token in memory[page]]
        assert stored[: prefix.length] == tokens[: prefix.length]
        reused += prefix.length

        own = list(prefix.shared)
        pages.hold(own)
        while len(own) < pages_for(len(tokens)):
            pages.extend(own)
            assert all(own[-1] not in other for other in held)
            memory[own[-1]] = tokens[(len(own) - 1) * PAGE :][:PAGE]
        pages.record(own, tokens, len(prefix.shared) * PAGE, len(tokens))
        assert pages.find(tokens).length == len(tokens)
        held.append(own)
        if len(held) > 8:
            pages.release(held.pop(rng.randrange(9)))
        assert pages.held == len({page for other in held for page in other})
    assert reused > 1500 * PAGE
    assert len(memory) < 60


def test_prefixes_outlast_the_revisions_that_start_before_theirs():
    pages = Pages(1000, usual=500)

    def compute(tokens):
        own = list(pages.find(tokens).shared)
        pages.hold(own)
        while len(own) < pages_for(len(tokens)):
            pages.extend(own)
        pages.record(own, tokens, 0, len(tokens))
        return own

    firsts = [[number] * 3 * PAGE for number in range(20)]
    for own in list(map(compute, firsts)):
        pages.release(own)
    for tokens in reversed(firsts):
        assert pages.find(tokens).length == len(tokens)
        compute(tokens + [99] * 6 * PAGE)
