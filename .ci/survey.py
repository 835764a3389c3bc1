"""survey.py headers|tidy BUILD_FOLDER PLUGIN JOBS PATTERN

Two checks of every file whose path matches the pattern. Done file by file they would take hours,
nearly all of it in compiling Eigen and the estimators again, so both share that work. The plugin,
own_code.cpp, spares them what is left of Eigen.
"""

import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FLAGS = ["-std=c++20", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
# With the plugin, a function that only a template of another library calls seems to be unused.
FLAGS += ["-Wno-unused-function", "-Wno-unneeded-internal-declaration"]


def succeeds(command: list[str]) -> bool:
    return subprocess.run(command, check=False).returncode == 0


def configured_flags(build: Path) -> list[str]:
    """The include folders and macros of all targets together, but for the project's own folders."""
    flags: dict[str, None] = {f"-I{ROOT}/include": None}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        for before, word in zip(words, words[1:]):
            if before == "-isystem" or (word.startswith("-I") and str(ROOT) not in word):
                flags["-isystem" + word.removeprefix("-I")] = None
            elif word.startswith("-D") and word not in ("-DNDEBUG", "-DGREYFIT_COMPILED"):
                flags[word] = None
    return FLAGS + list(flags)


def includes(path: Path) -> list[str]:
    """What a file includes, each with its quotes or angle brackets."""
    return re.findall(r'^#include (["<].*?[">])', path.read_text(), re.MULTILINE)


@cache
def direct(header: Path) -> tuple[list[Path], list[Path]]:
    """The library's headers that this one includes before its code, and its bodies after that."""
    paths = [ROOT / "include" / name[1:-1] for name in includes(header) if name[0] == '"']
    ends_with_bodies = header.read_text().endswith('-inl.hpp"\n#endif\n')
    bodies = [path for path in paths if ends_with_bodies and path.stem.endswith("-inl")]
    return [path for path in paths if path not in bodies], bodies


@cache
def reached(header: Path) -> frozenset[Path]:
    """The library's headers that this one includes in the compiled form, directly or not."""
    return frozenset(direct(header)[0]).union(*map(reached, direct(header)[0]))


def has_no_cycle(first: Path) -> bool:
    """Whether, header-only and starting here, no code comes before a header that it includes."""
    opened: set[Path] = set()
    declared: set[Path] = set()

    def read(header: Path) -> bool:
        if header in opened:
            return True
        opened.add(header)
        before, bodies = direct(header)
        for path in before:
            if not read(path):
                return False
            if path not in declared:
                print(f"Starting from {first}, {header} comes before {path}, which it needs")
                return False
        declared.add(header)
        return all(map(read, bodies))

    return read(first)


@cache
def weight(header: Path) -> tuple[int, Path]:
    """Orders headers by how much of the library they bring in."""
    return sum(path.stat().st_size for path in {header, *reached(header)}), header


def check_headers(build: Path, plugin: str, jobs: int, pattern: str) -> bool:
    """Compiles each header by itself, and each file of bodies.

    That is done in the compiled form, where a header sees the least. Header-only, the same files
    are read, so all that is left to check is their order.

    A header that many others include is precompiled, and each of those starts from it. They
    include it anyway, so none sees anything that it does not ask for.
    """
    command = ["clang++-19", *configured_flags(build), "-DGREYFIT_COMPILED"]
    command += ["-fpch-instantiate-templates", f"-fplugin={plugin}"]
    headers = sorted(p for p in ROOT.glob("include/**/*.hpp") if re.search(pattern, str(p)))
    ordered = all([has_no_cycle(path) for path in headers if not path.stem.endswith("-inl")])
    bases: set[Path] = set()
    served: set[Path] = set()
    for base in sorted(frozenset().union(*map(reached, headers)), key=weight, reverse=True):
        users = {path for path in headers if base in reached(path)} - served
        if len(users) >= 4:
            bases.add(base)
            served |= users
    compiled: dict[Path, Future[bool]] = {}

    def stub(header: Path) -> Path:
        return build / "-".join(header.relative_to(ROOT / "include").parts)

    def compiles(header: Path) -> bool:
        stub(header).write_text(f'#include "{header}"\n')
        start = []
        # Clang 19 crashes on longer chains of precompiled headers.
        usable = {ROOT / "include/greyfit/core/types.hpp"} if header in bases else bases
        if base := max(reached(header) & bases & usable, key=weight, default=None):
            if not compiled[base].result():
                return False
            start = ["-include-pch", f"{stub(base)}.pch"]
        form = ["-fsyntax-only", "-xc++"]
        if header in bases:
            form = [f"-o{stub(header)}.pch", "-xc++-header"]
        return succeeds([*command, *start, *form, str(stub(header))])

    with ThreadPoolExecutor(jobs) as pool:
        for header in sorted({*headers, *bases}, key=weight):  # So each comes after its base.
            compiled[header] = pool.submit(compiles, header)
    results = [future.result() for future in compiled.values()]
    for precompiled in build.glob("*.pch"):
        precompiled.unlink()
    print(f"{sum(results)} of {len(results)} headers compile by themselves")
    return ordered and bool(results) and all(results)


def joined(sources: list[Path]) -> str:
    """One file that holds them all.

    Each program goes in a namespace of its own, where its names, even `main`, meet no other's. The
    headers that they share must then have been included before, outside any namespace.
    """
    shared: dict[str, None] = {}
    body = ""
    for source in sources:
        area, *rest = source.relative_to(ROOT).parts
        if rest[0] == "support" or (rest[0], source.stem) == ("fuzz", "records"):
            body += f'#include "{source}"\n'
            continue
        program = area == "examples" and len(rest) > 1
        own = list(source.parent.glob("*.hpp")) if program else []
        for path in [source, *own]:
            for name in includes(path):
                beside = path.parent / name[1:-1]
                if not {beside, ROOT / area / name[1:-1]}.intersection(own):
                    shared[f'"{beside}"' if name[0] == '"' and beside.exists() else name] = None
        space = re.sub(r"\W", "_", "_".join([area, *(rest[:1] if program else rest)]))
        body += f"#define LLVMFuzzerTestOneInput {space}_input\n"
        body += f'namespace {space} {{\n#include "{source}"\n}}\n#undef LLVMFuzzerTestOneInput\n'
    return "".join(f"#if __has_include({n})\n#include {n}\n#endif\n" for n in shared) + body


def check_tidy(build: Path, plugin: str, jobs: int, pattern: str) -> bool:
    """Runs clang-tidy, with Clang's warnings, on all the sources joined into three files."""
    flags = configured_flags(build)
    configured = (build / "compile_commands.json").read_text()
    absent = [path for path in ROOT.glob("benchmarks/peers/*.cpp") if str(path) not in configured]
    for path in absent:
        print(f"{path.relative_to(ROOT)} is left out: its peer is not installed")

    def is_clean(areas: list[str]) -> bool:
        sources = [path for area in areas for path in sorted(ROOT.glob(f"{area}/**/*.cpp"))]
        # These tests include the programs' support/program.hpp, so they make a file of their own.
        apart = "tests/command_line"
        sources = [path for path in sources if (path.parent == ROOT / apart) == (areas == [apart])]
        sources = [path for path in sources if re.search(pattern, str(path)) and path not in absent]
        # Catch2 2 defines its runner only where it is first included.
        runner = "#define CATCH_CONFIG_RUNNER\n" if areas == ["tests"] else ""
        # The library's bodies need to be seen only once, and the other file has them all.
        form = ["-DGREYFIT_COMPILED"] if "examples" not in areas and not pattern else []
        library = "" if "examples" not in areas or pattern else '#include "greyfit/greyfit.hpp"\n'
        whole = build / f"{Path(areas[0]).name}.cpp"
        whole.write_text(runner + library + joined(sources))
        print(f"clang-tidy on {len(sources)} files in {' and '.join(areas)}", flush=True)
        first = ["examples"] if areas == [apart] else areas
        folders = [f"-I{ROOT / area}" for area in [*first, "tests", "tests/support"]]
        tidy = ["clang-tidy-19", "--quiet", f"--load={plugin}", f"--config-file={ROOT}/.clang-tidy"]
        # Within a namespace, `main` loses its right to end without a return.
        return succeeds([*tidy, "--checks=clang-diagnostic-*", str(whole), "--", *flags, *folders,
                         *form, "-Wno-error", "-Wno-return-type"])

    with ThreadPoolExecutor(jobs) as pool:
        groups = [["tests"], ["examples", "benchmarks"], ["tests/command_line"]]
        return all(list(pool.map(is_clean, groups)))


if __name__ == "__main__":
    check = {"headers": check_headers, "tidy": check_tidy}[sys.argv[1]]
    sys.exit(0 if check(Path(sys.argv[2]), sys.argv[3], int(sys.argv[4]), sys.argv[5]) else 1)
