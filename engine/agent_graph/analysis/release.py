"""The release checklist: secrets, local paths and broken bindings in what a bundle would hold.

A finding's `node` is the file's path in the Provider, so that one file can be allowed. Only
unmistakable shapes of credentials are listed: guessing from entropy would flag every digest.
"""

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from agent_graph.analysis.strays import strays_of
from agent_graph.core.errors import (
    AgentGraphError,
    Diagnostic,
    did_you_mean,
    faults_of,
    os_errors,
    texts_in,
)
from agent_graph.formats.files.document import (
    decode,
    parse_front_matter,
    read_bytes,
    read_document,
)
from agent_graph.formats.files.paths import definition_files
from agent_graph.providers.bundles.bindings import Binding, is_bound
from agent_graph.providers.bundles.manifest import MANIFEST, PROVIDER_MANIFEST
from agent_graph.providers.definitions.loader import load_definitions
from agent_graph.providers.definitions.model import Definitions
from agent_graph.providers.definitions.root import normalised
from agent_graph.records.findings import CheckReport, Finding, FindingCode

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


def _any_shape(shapes: Mapping[str, str]) -> str:
    """The shapes as one pattern, so that a file is scanned once. A group is named for its shape."""
    return "|".join(f"(?P<{kind.replace(' ', '_')}>{shape})" for kind, shape in shapes.items())


CREDENTIALS = re.compile(
    _any_shape({"a private key": _PRIVATE_KEY, "a password in a URL": _URL_PASSWORD})
    + rf"|(?=[A-Za-z])(?:(?<![A-Za-z0-9])|{_AFTER_ESCAPE})(?:{_any_shape(_TOKENS)})",
    re.ASCII,
)
HOME_PATHS = re.compile(
    _any_shape({"a path in a home folder": _POSIX_HOME, "a Windows home path": _WINDOWS_HOME})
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


def with_release_findings(definitions: Definitions, others: list[Finding]) -> CheckReport:
    """The checklist's findings, which are all errors, and then the `others`."""
    return CheckReport(tuple(map(_without_secrets, (*_checklist(definitions), *others))))


def require_shippable(definitions: Definitions, allow: Iterable[str]) -> None:
    """Refuse to build a bundle that would hold a credential or a stray file."""
    allowed = texts_in("a list of CODE@PATH", allow=allow)
    root, shipped = definitions.root, sorted(definitions.digests)
    leaks = (each for path in shipped for each in _leaks(root, path))
    found = (*_strays(definitions), *(each for each in leaks if each.code == "credential-found"))
    report = CheckReport(tuple(map(_without_secrets, found)))
    if refused := report.allowing(*allowed).findings:
        raise AgentGraphError.of(*map(_refusal, refused))


def _refusal(finding: Finding) -> Diagnostic:
    flag = shlex.quote(f"{finding.code}@{finding.node}")
    message = f"{finding.message}; to ship it all the same, give --allow {flag}"
    path, _, line = finding.source.rpartition(":")
    return Diagnostic(finding.code, "error", message, path, {"line": int(line), "column": 1})


def _checklist(definitions: Definitions) -> Iterator[Finding]:
    root, shipped = definitions.root, sorted(definitions.digests)
    cases = definition_files(root / "tests") if (root / "tests").is_dir() else []
    for path in dict.fromkeys([*shipped, *(case.relative_to(root).as_posix() for case in cases)]):
        yield from _leaks(root, path)
    named = {action.skill for action in definitions.actions.values()}
    named |= {each.content for each in definitions.resources.values() if each.kind == "skill"}
    for path in shipped:
        if path in named or posixpath.basename(path).lower() == "skill.md":
            yield from _broken_binding(definitions, path)
    yield from _strays(definitions)


def _finding(code: FindingCode, root: Path, path: str, line: int, message: str) -> Finding:
    return Finding(code, "error", path, message, f"{root / path}:{line}")


def _leaks(root: Path, path: str) -> Iterator[Finding]:
    with os_errors("file-read-failed", f"read {root / path}"):
        text = decode(path, (root / path).read_bytes(), "parse-failed", errors="replace")
    for line, kind in lines_with(CREDENTIALS, text):
        message = f"{path} holds {kind}; revoke it, and have the host supply it"
        yield _finding("credential-found", root, path, line, message)
    for line, kind in lines_with(HOME_PATHS, text):
        message = f"{path} holds {kind}, which other machines do not have"
        yield _finding("machine-path", root, path, line, message)


def _broken_binding(definitions: Definitions, path: str) -> Iterator[Finding]:
    content = read_bytes(definitions.root / path)
    if b"agent-graph:" not in content and b"agent-graph.graph" not in content:
        return  # a Skill need not be bound, nor have front matter that can be read
    try:
        if is_bound(matter := parse_front_matter(path, content)[0]):
            _resolve_in_bundle(definitions, Binding.read(matter))
    except AgentGraphError as error:
        if error.code != "frontmatter-missing":
            fault = faults_of(error)[0]
            line = (fault.detail or {}).get("line", 1)
            message = fault.message + did_you_mean(fault.suggestion)
            yield _finding("skill-binding-broken", definitions.root, path, line, message)


def _resolve_in_bundle(definitions: Definitions, binding: Binding) -> None:
    scheme, target = binding.target()
    if scheme == "provider" and target != definitions.id:
        return  # only the host's registry can tell
    folder = posixpath.dirname(binding.matter.name)
    manifest = normalised(posixpath.join(folder, target))
    is_own = scheme == "provider" or manifest in (PROVIDER_MANIFEST, MANIFEST)
    if not (bound := definitions if is_own else _held_provider(definitions, manifest)):
        own = posixpath.relpath(f"/{PROVIDER_MANIFEST}", f"/{folder}")
        message = "once the bundle is moved, this path leads to no Provider in it"
        raise binding.fault("provider-unresolved", message, f"path:{own}")
    binding.require_start(bound.id, {name: g.entrypoints for name, g in bound.graphs.items()})


def _held_provider(definitions: Definitions, manifest: str) -> Definitions | None:
    """The other Provider with this manifest, if the bundle would hold all of its files."""
    held = {definitions.root / path for path in definitions.digests}
    held.remove(Path(definitions.manifest.name))
    if definitions.root / manifest not in held:
        return None
    try:
        other = load_definitions(read_document(definitions.root / manifest))
    except AgentGraphError:
        return None
    return other if held.issuperset(other.root / path for path in other.digests) else None


def _strays(definitions: Definitions) -> Iterator[Finding]:
    for stray in strays_of(definitions):
        message = f"the bundle would hold {stray.path}, which {stray.reason}"
        finding = _finding("stray-file-shipped", definitions.root, stray.first_file, 1, message)
        yield replace(finding, node=stray.path)


def _without_secrets(finding: Finding) -> Finding:
    """Redact a finding, since its message may quote a definition and its state a checked value."""
    state = str(finding.state.to_dict()) if finding.state else ""
    return replace(
        finding,
        node=redacted(finding.node),
        message=redacted(finding.message),
        source=redacted(finding.source),
        state=finding.state if redacted(state) == state else None,
    )
