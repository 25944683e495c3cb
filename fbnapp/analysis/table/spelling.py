"""The many ways in which people write one column name, one value, or no value."""

import re
from unicodedata import normalize

from fbnapp.cells import MISSING

ID_COLUMNS = (
    *("participantid", "subid", "subjectid", "subject", "subj", "subjid"),
    *("participant", "sub", "id", "fileid", "scandirid"),
)
AGE_IN_MONTHS_COLUMNS = ("interviewage", "agemonths", "ageinmonths")  # the NIMH Data Archive's interview_age
AGE_COLUMNS = ("age", "ageatscan", "ageyears", "ageinyears", "ageinyrs", *AGE_IN_MONTHS_COLUMNS)
SEX_COLUMNS = ("sex", "gender")
MOTION_COLUMNS = ("meanfd", "funcmeanfd", "fdmean", "meanframewisedisplacement")
MEASURES = (*AGE_COLUMNS, *MOTION_COLUMNS)
"""Columns that may differ between a person's sessions."""

SEXES = {
    **dict.fromkeys(("m", "male", "males", "man", "men", "boy"), "male"),
    **dict.fromkeys(("f", "female", "females", "woman", "women", "girl"), "female"),
    **dict.fromkeys(("o", "other"), "other"),
}

_MARKS = MISSING | {"-9999", "-999", "no_filename", "-", "?", "--", "\N{EN DASH}", "\N{EM DASH}", "<na>", "n.a", "n. a"}
_PROGRAM_MARKS = re.compile(
    r"""\.[a-z_]                                                # Stata and SAS
    | \#([^\W\d][\w/]*[!?]|nv) | err:\d{3}                     # SPSS, Excel in any language, LibreOffice
    | na_(real|integer|character)_ | -?inf | sysmis | <missing> | <undefined>""",
    re.VERBOSE,
)
_WORDS_FOR_MISSING = re.compile(
    r"""((age|sex|data|value)\ (is\ )?)?
    (missing|unknown|unavailable|refused|declined|no\ (data|answer|response)|(don't|do\ not)\ know
    | not\ (available|applicable|known|reported|recorded|collected|assessed|provided|specified))
    (\ (age|sex|data|values?|to\ answer))?""",
    re.VERBOSE,
)


def simplified(name: str) -> str:
    """Reduce a column's name to its letters and digits, in lower case."""
    return re.sub(r"[\W_]", "", name.casefold())


def one_line(text: str) -> str:
    """Turn a cell's line breaks and tabs into spaces, and drop its invisible characters."""
    return " ".join(re.sub("[\0\u200b\ufeff]", "", text).split())


def value_key(text: str) -> str:
    """Return what all spellings of one value have in common: ``Control`` and ``control``, ``1.0`` and ``1``."""
    text = one_line(normalize("NFKC", text).casefold())
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text).removesuffix(".")


def means_missing(text: str) -> bool:
    """Whether a text says that there is no value. ``None`` does not: it can be a diagnosis or a medication."""
    key = value_key(text)
    if key in _MARKS or text == "NaT" or _PROGRAM_MARKS.fullmatch(key):
        return True
    alternatives = re.split(r" ?/ ?| or |, ", key.replace("_", " "))  # as in "unknown / not reported"
    return all(_WORDS_FOR_MISSING.fullmatch(words) for words in alternatives)
