"""Bump, build and tag one package. Nothing is pushed or uploaded."""

import argparse
import re
import subprocess
import sys
import tomllib
from pathlib import Path

PACKAGES = Path("packages")
PARTS = ("major", "minor", "patch")


def bumped(version: str, part: str) -> str:
    numbers, place = [int(number) for number in version.split(".")], PARTS.index(part)
    return ".".join(map(str, [*numbers[:place], numbers[place] + 1, 0, 0][:3]))


def compatible_range(version: str) -> str:
    """This version and the later ones that keep its API. Before 1.0, those are its patches."""
    major, minor, _ = map(int, version.split("."))
    breaking = f"{major + 1}" if major else f"0.{minor + 1}"
    return f">={version.removesuffix('.0')},<{breaking}"


def rewrite(file: Path, pattern: str, replacement: str) -> None:
    text = file.read_text(encoding="utf-8")
    file.write_text(re.sub(pattern, replacement, text, flags=re.M), encoding="utf-8")


def release(name: str, part: str) -> str:
    project, changelog = PACKAGES / name / "pyproject.toml", PACKAGES / name / "CHANGELOG.md"
    if subprocess.check_output(["git", "status", "--porcelain"]):
        sys.exit("commit or remove your changes first")
    if not re.search(r"^## Unreleased\n+- ", changelog.read_text(encoding="utf-8"), re.M):
        sys.exit(f"{changelog} lists nothing under Unreleased")
    version = bumped(tomllib.loads(project.read_text(encoding="utf-8"))["project"]["version"], part)
    rewrite(project, r'^version = ".*"', f'version = "{version}"')
    rewrite(changelog, r"^## Unreleased$", f"## Unreleased\n\n## {version}")
    for sibling in PACKAGES.glob("*/pyproject.toml"):
        rewrite(sibling, rf'"{name}>=[^"]*"', f'"{name}{compatible_range(version)}"')
    if subprocess.call(["uv", "build", "--quiet", "--package", name]):
        subprocess.check_call(["git", "restore", str(PACKAGES)])
        sys.exit("the build failed; nothing was changed")
    tag = f"{name}-v{version}"
    subprocess.check_call(["git", "commit", "--quiet", "--all", "-m", f"Release {name} {version}"])
    subprocess.check_call(["git", "tag", "--annotate", tag, "-m", f"{name} {version}"])
    return tag


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    names = sorted(path.name.removeprefix("skill-lens-") for path in PACKAGES.iterdir())
    parser.add_argument("package", choices=names)
    parser.add_argument("part", choices=PARTS)
    args = parser.parse_args()
    print(f"Built into dist/ and tagged {release(f'skill-lens-{args.package}', args.part)}")
