"""pick_tests.py FOLDER TEST_SPEC PATTERN

Copies the files that standard input names, parted by NULs, into FOLDER, without the test cases
that TEST_SPEC would not run. Each model that a test fits takes seconds to compile, run or not.
A spec is a row of tags, such as "[threads]" or "~[slow]~[.]". Test files that do not match the
pattern are left out, and so are the short examples that no remaining test names.

Lines keep their numbers, and a file is written only if it has changed.
"""

import re
import sys
from pathlib import Path

# clang-format puts the brace that ends a test case first on its line. A raw string may do so too.
TEST_CASE = re.compile(
    r'^(?:TEMPLATE_)?TEST_CASE\((?P<heading>.*?)\) \{\n'
    r'(?:R"(?P<mark>\w*)\(.*?\)(?P=mark)"|.)*?^\}\n',
    re.MULTILINE | re.DOTALL,
)


def matches(heading: str, spec: str) -> bool:
    tags = {"." if tag.startswith(".") else tag for tag in re.findall(r"\[(.*?)\]", heading)}
    return all((tag in tags) != bool(sign) for sign, tag in re.findall(r"(~?)\[(.*?)\]", spec))


def picked(text: str, spec: str) -> str:
    def keep(case: re.Match[str]) -> str:
        return case[0] if matches(case["heading"], spec) else "\n" * case[0].count("\n")

    return TEST_CASE.sub(keep, text)


def contents(paths: list[Path], spec: str, pattern: str) -> dict[Path, bytes]:
    files = {path: path.read_bytes() for path in paths}
    for path in [path for path in paths if path.match("tests/*/*_test.cpp")]:
        text = picked(path.read_text(), spec)
        files[path] = text.encode()
        if "TEST_CASE" not in text or not re.search(pattern, f"{path}\n{text}"):
            del files[path]
    runners = b"".join(text for path, text in files.items() if path.match("tests/programs/*pp"))
    for path in [path for path in paths if path.match("examples/*.cpp")]:
        if f'{path.stem}"'.encode() not in runners:
            del files[path]
    return files


def mirror(files: dict[Path, bytes], folder: Path) -> None:
    for copy in list(folder.rglob("*")):
        if copy.is_file() and copy.relative_to(folder) not in files:
            copy.unlink()
    for path, text in files.items():
        copy = folder / path
        if not copy.exists() or copy.read_bytes() != text:
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(text)


if __name__ == "__main__":
    named = [Path(name) for name in sys.stdin.read().split("\0")]
    # MPI has no place under a sanitizer: its library is not built with one.
    wanted = [path for path in named if path.is_file() and path.parent.name not in ("mpi", "cluster")]
    mirror(contents(wanted, sys.argv[2], sys.argv[3]), Path(sys.argv[1]))
