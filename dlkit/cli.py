"""The `dlkit` command. Each subcommand imports only what it needs, so that it starts quickly."""

import argparse
import sys
from pathlib import Path

DEFAULT_FOLDER = "notebooks"


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = _parser()
    # Only Jupyter knows which of its options take a value, so `lab` reads its own words.
    is_lab = arguments[:1] == ["lab"] and not {"-h", "--help"} & set(arguments)
    options = parser.parse_args(arguments[:1] if is_lab else arguments)
    try:
        if is_lab:
            _lab(arguments[1:])
        elif options.command == "export":
            (_site if options.html else _notebooks)(options.folder, options.solutions)
        else:
            _reproduce(options.names, options.out, parser)
    except OSError as error:
        sys.exit(f"dlkit: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("dlkit", description="A course on dictionary learning.")
    commands = parser.add_subparsers(dest="command", required=True)

    lab = commands.add_parser(
        "lab", help="open the course in JupyterLab", epilog="Other options go to JupyterLab."
    )
    lab.add_argument(
        "folder", metavar="DIR", nargs="?", help=f"for your copies (default: {DEFAULT_FOLDER})"
    )

    export = commands.add_parser("export", help="write the lessons as notebooks or as a website")
    export.add_argument("folder", metavar="DIR", type=_folder, help="your work here is kept")
    export.add_argument("--solutions", action="store_true", help="solve every exercise")
    export.add_argument(
        "--html", action="store_true", help='build a website (needs the extra "site")'
    )

    reproduce = commands.add_parser("reproduce", help="make the papers' figures and tables")
    reproduce.add_argument(
        "names", metavar="NAME", nargs="*", help="such as m-figure-1 (default: all)"
    )
    reproduce.add_argument(
        "--out", metavar="DIR", type=_folder, default="figures", help="(default: figures)"
    )
    return parser


def _folder(name: str) -> Path:
    return Path(name).expanduser().resolve()


def _notebooks(folder: Path, worked: bool) -> None:
    from dlkit.teach.folder import export

    for line in export(folder, worked):
        print(line)
    print(f"{'The worked' if worked else 'Your'} notebooks are in {folder}", flush=True)


def _site(folder: Path, worked: bool) -> None:
    from dlkit.teach.folder import lesson_files
    from dlkit.teach.site.build import BuildError, build

    try:
        build(folder, lesson_files(), worked)
    except BuildError as error:
        sys.exit(f"dlkit: {error}")
    print(f"The {'worked ' * worked}site starts at {(folder / 'index.html').as_uri()}")


def _lab(words: list[str]) -> None:
    from dlkit.teach.folder import holds_worked
    from dlkit.teach.lab import launch, split_folder

    name, options = split_folder(words)
    folder = _folder(name or DEFAULT_FOLDER)
    _notebooks(folder, worked=bool(holds_worked(folder)))
    launch(folder, options)


def _reproduce(names: list[str], folder: Path, parser: argparse.ArgumentParser) -> None:
    from dlkit.teach.reproduce import RESULTS, reproduce

    if unknown := [name for name in names if name not in RESULTS]:
        parser.error(f"there is no {', '.join(unknown)}; choose from {', '.join(RESULTS)}")
    folder.mkdir(parents=True, exist_ok=True)
    for name in names or RESULTS:
        print(f"wrote {reproduce(name, folder)}", flush=True)
