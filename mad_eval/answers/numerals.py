"""The ways in which a number is written, and the one spelling that each value gets."""

import functools
import re
import unicodedata
from contextlib import suppress
from decimal import Context, Inexact
from fractions import Fraction
from typing import Any

lazy from babel import numbers

SCALES = {
    **dict.fromkeys(("thousand", "tausend", "тыс", "千", "천"), 10**3),
    **dict.fromkeys(("万", "萬", "만"), 10**4),
    "lakh": 10**5,
    **dict.fromkeys(("million", "millón", "millones", "milh", "milion", "миллион", "млн"), 10**6),
    "crore": 10**7,
    **dict.fromkeys(("亿", "億", "억"), 10**8),
    **dict.fromkeys(("billion", "milliard", "миллиард", "млрд"), 10**9),
    "trillion": 10**12,
}
SCALE = re.compile(
    rf"[ {{*]{{0,5}}({'|'.join(SCALES)})(?:e?[sn]?|ão|ões|i|яч[аи]?|а|ов)(?![a-zа-я克米瓦큼])",
    re.IGNORECASE,
)
_VULGAR = re.compile("[¼-¾⅐-⅞]")
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿ₀₁₂₃₄₅₆₇₈₉", "0123456789+-n0123456789")
_PUNCTUATED = re.compile(
    r"(?<![\w.,/^])(?:\d{1,3}(?:[ '’_]\d{3}){1,20}(?:[.,]\d{1,60})?|\d{1,60}(?:[.,]\d{1,60}){1,20})"
    r"(?![\d/]|[.,]\d)"
)
_ENGLISH = re.compile(r"(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?")
_LOCALES = ("en", "en_IN", "de")
"""Between them they have 1,250.5, 1,25,000 and 1.250,5."""
_REWRITES: tuple[tuple[re.Pattern[str], Any], ...] = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"<<[^<>\n]{0,80}>>", ""),  # GSM8K's calculator notes
        (r"(?<=\d)(?:,\\!|\\[,;! ]|[\u202f\u2009\xa0~])(?=\d{3}(?!\d))", "_"),
        (r"(?<=\d)\{([,.])\}(?=\d)", r"\1"),
        (r"(?<=\d)([万萬만]) ?(\d{1,4})(?![\d千천])", lambda rest: f"{rest[2]:0>4}"),
        (r"−|(?<![\w ])–|(?<= )–(?=[$\d])|^–", "-"),
        (r"(?<=\w)(?=\\[dt]?frac)", " "),
        (r"\\[dt]?frac ?(?:\{ ?(-?[\d,.]+) ?\}|(\d)) ?(?:\{ ?([\d,.]+) ?\}|(\d))", r"\1\2/\3\4"),
        (r"\^\{?\\circ\}?|(?<=[a-z}])\^\{?[23]\}?", ""),  # degrees, and square or cubic units
        (r"\\(?:text|math)[a-z]{0,2}\b|\\(?:boxed|displaystyle|left|right)\b|\\[()\[\],;! ]", " "),
        (r"\\approx|≈", "="),
        (r"\\(?=[$%])", ""),
        (r"[\u202f\u2009\xa0~]", " "),
    )
)

NUMERAL = re.compile(
    r"""(?<![A-Za-z\d_.^])(?<!\^[{(-])(?<!\d[:/])(?<!sqrt\{)(?<!√)
    (?P<minus>(?<![\w)%])-[$€£]?)?
    (?:(?P<whole>\d{1,6})\ {1,2}(?=\d{1,3}/\d))?
    (?P<digits>(?>\d{1,3}(?:,\d{3}){1,20}(?!\d)|\d{1,60})(?:\.\d{1,60})?+|\.\d{1,60}+)(?!\d)
    (?:/(?P<below>(?>\d{1,30}(?:,\d{3})*(?:\.\d{1,30})?))(?!\d))?+
    (?:(?:[eE]|\ ?(?:\\times|\\cdot|[×x*·])\ ?10\^[{(]?)
        (?P<exponent>[-+]?\d{1,2})(?![\d^])[})]?)?+
    (?!\^|\ ?(?:\\sqrt|\\pi|[√π]))""",
    re.VERBOSE,
)
_EXACT = Context(prec=300, traps=[Inexact])


def typeset(text: str) -> str:
    """Unicode's fractions, powers and indices as LaTeX."""
    if text.isascii():
        return text
    text = re.sub("([⁰¹²³⁴-⁹]+)[⁄/]([₀-₉]+)", lambda part: f" {part[0].translate(_RAISED)}", text)
    text = _VULGAR.sub(lambda sign: f" {unicodedata.normalize('NFKC', sign[0])}", text)
    text = re.sub(r" ?(\d{1,30})⁄(\d{1,30})", r"\\frac{\1}{\2}", text)
    text = re.sub("[⁰¹²³⁴-⁹⁺⁻ⁿ]+", lambda power: f"^{{{power[0].translate(_RAISED)}}}", text)
    return re.sub("[₀-₉]+", lambda index: f"_{{{index[0].translate(_RAISED)}}}", text)


def plain(text: str, language: str | None = None) -> str:
    """`text` with the typesetting taken off its numbers, and English separators in them."""
    return _PUNCTUATED.sub(lambda found: _in_english(found[0], language), _bare(text))


def _bare(text: str) -> str:
    text = typeset(text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text


@functools.lru_cache(maxsize=4096)
def _in_english(numeral: str, language: str | None) -> str:
    """`1.250` and `3,125` go by the `language`. No language writes a decimal as `1,250`."""
    numeral, grouped = re.subn("[ '’_]", "", numeral)
    if grouped:
        return numeral.replace(",", ".")
    if _ENGLISH.fullmatch(numeral) and (not language or re.search(r",\d\d0$", numeral)):
        return numeral
    own = ("de",) if language and numbers.get_decimal_symbol(language) == "," else ()
    for locale in (*own, *_LOCALES):
        with suppress(numbers.NumberFormatError, ArithmeticError):
            return f"{numbers.parse_decimal(numeral, locale, strict=True):f}"
    return numeral


def value_of(numeral: re.Match[str]) -> Fraction | None:
    """`None` for a division by zero."""
    below = Fraction((numeral["below"] or "1").replace(",", ""))
    if not below:
        return None
    value = Fraction(numeral["digits"].replace(",", "")) / below + int(numeral["whole"] or 0)
    value *= Fraction(10) ** int(numeral["exponent"] or 0)
    return -value if numeral["minus"] else value


def spell(value: Fraction) -> str:
    """A decimal where one is exact, else a fraction in its lowest terms."""
    try:
        return f"{_EXACT.divide(value.numerator, value.denominator):f}"
    except Inexact:
        return str(value)


def as_number(text: str) -> str | None:
    """The spelling of `text`, if it is a number and nothing else. `1,2` may be a list."""
    is_list = re.search(r"(?<![{\d])\d+,\d{1,2}(?![\d,])", text)
    text = (_bare(text) if is_list else plain(text)).strip(" $%")
    numeral = NUMERAL.match(text)
    if not numeral or (value := value_of(numeral)) is None:
        return None
    if scale := SCALE.fullmatch(text.rstrip("} "), numeral.end()):
        return spell(value * SCALES[scale[1].lower()])
    return spell(value) if numeral.end() == len(text) else None
