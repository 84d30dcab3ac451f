"""Recognising text that must not be shipped: credentials, and paths in a home folder.

Only shapes that are unmistakable are listed. Guessing from entropy would flag every digest.
"""

import re
from collections.abc import Iterator, Mapping

# A token or a path starts a word, or follows an escape such as \n in JSON.
_AFTER_ESCAPE = r"(?<=\\[nrt])"
_TOKENS = {
    "a GitHub token": r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{22,}",
    "a GitLab token": r"gl(?:pat|ptt|dt|rt)-[\w-]{20,}",
    "an AWS access key": r"(?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9])",
    "an Azure storage key": r"AccountKey=[A-Za-z0-9+/]{80,}",
    "a Google API key or token": r"AIza[\w-]{35,}|ya29\.[\w-]{30,}|GOCSPX-[\w-]{28,}",
    "a Slack token": r"(?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{9,}",
    "a Slack webhook": r"hooks\.slack\.com/services/T\w+/B\w+/\w{20,}",
    "an Anthropic API key": r"sk-ant-[\w-]{20,}",
    "an OpenAI API key": r"sk-(?:proj|svcacct|admin)-[\w-]{20,}|sk-[A-Za-z0-9]{32,}",
    "a Hugging Face token": r"hf_[A-Za-z0-9]{34,}",
    "a Stripe key": r"[sr]k_live_[A-Za-z0-9]{16,}",
    "a SendGrid key": r"SG\.[\w-]{22}\.[\w-]{43}",
    "a DigitalOcean token": r"do[opr]_v1_[0-9a-f]{64}",
    "a Vault token": r"hv[sb]\.[\w-]{24,}",
    "an npm token": r"npm_[A-Za-z0-9]{36,}",
    "a PyPI token": r"pypi-Ag[\w-]{50,}",
    "a JSON Web Token": r"(?<![_-])eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}",
}

_PRIVATE_KEY = (
    r"BEGIN (?:[A-Z0-9]+ ){0,3}PRIVATE KEY(?: BLOCK)? ?----"
    r"|PuTTY-User-Key-File-\d|AGE-SECRET-KEY-1\w{58}"
)
_URL_PASSWORD = r"""(?x:
    ://[^\s/?#@"'`]*:
    (?!\$(?:\w+@|\()|%(?:s|\w+%|\(\w+\)s)@|[*.]+@)  # not $NAME, %s, %NAME% or ****
    (?!\d+[?#,;|])                                  # nor a port, with an @ further on
    [^\s/:@"`<>{}]+                                 # nor <password> or ${NAME}
    @(?!sha256:)                                    # nor an image's tag and digest
)"""

# Not the middle of a longer path or of a URL, though a flag such as -I may come just before.
_PATH_START = rf"(?:(?<![\w.~*#%)}}\]\\])(?<!:/)|{_AFTER_ESCAPE}|(?<=\s-[A-Za-z]))"
_SLASH = r"\\?/"  # JSON may escape it
_SOMEONE = rf"(?!(?:Shared|Public|Default)\b)[^\W\d](?:[\w.@-]*{_SLASH}|[\w-]*+(?!\.\w))"

_POSIX_HOME = (
    rf"(?=[/\\]){_PATH_START}(?:/var|/usr|/export|(?:/mnt|/cygdrive)?/[a-z](?=/Users))?"
    rf"{_SLASH}(?:(?:home|Users){_SLASH}{_SOMEONE}|root{_SLASH}[\w.])"
)
_WINDOWS_HOME = r"(?i:[A-Z]:[\\/]+(?:Users|Documents and Settings)[\\/]+(?!(?:Public|Default)\b)\w)"


def _one_of(shapes: Mapping[str, str]) -> str:
    """One pattern, so that a file is read once. Each group is named for what it matches."""
    return "|".join(f"(?P<{kind.replace(' ', '_')}>{shape})" for kind, shape in shapes.items())


CREDENTIALS = re.compile(
    _one_of({"a private key": _PRIVATE_KEY, "a password in a URL": _URL_PASSWORD})
    + rf"|(?=[A-Za-z])(?:(?<![A-Za-z0-9])|{_AFTER_ESCAPE})(?:{_one_of(_TOKENS)})",
    re.ASCII,
)
HOME_PATHS = re.compile(
    _one_of({"a path in a home folder": _POSIX_HOME, "a Windows home path": _WINDOWS_HOME})
)


def lines_with(pattern: re.Pattern[str], text: str) -> Iterator[tuple[int, str]]:
    """The number of each line that has a match, and what its first match is."""
    line, position, reported = 1, 0, 0
    for match in pattern.finditer(text):
        line += text.count("\n", position, match.start())
        position = match.start()
        if line > reported:
            reported = line
            yield line, str(match.lastgroup).replace("_", " ")


def redacted(text: str) -> str:
    return CREDENTIALS.sub("<credential>", text)
