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
            _export(options.folder)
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
    export = commands.add_parser("export", help="write your own copies of the lessons")
    export.add_argument("folder", metavar="DIR", help="notebooks that you changed here are kept")
    reproduce = commands.add_parser("reproduce", help="make the papers' figures and tables")
    reproduce.add_argument(
        "names", metavar="NAME", nargs="*", help="such as m-figure-1 (default: all)"
    )
    reproduce.add_argument("--out", metavar="DIR", default="figures", help="(default: figures)")
    return parser


def _export(name: str) -> Path:
    from dlkit.teach.folder import export

    folder = Path(name).expanduser().resolve()
    print(*export(folder), f"Your notebooks are in {folder}", sep="\n", flush=True)
    return folder


def _lab(words: list[str]) -> None:
    from dlkit.teach.lab import launch, split_folder

    name, options = split_folder(words)
    launch(_export(name or DEFAULT_FOLDER), options)


def _reproduce(names: list[str], out: str, parser: argparse.ArgumentParser) -> None:
    from dlkit.teach.reproduce import RESULTS, reproduce

    if unknown := [name for name in names if name not in RESULTS]:
        parser.error(f"there is no {', '.join(unknown)}; choose from {', '.join(RESULTS)}")
    folder = Path(out).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    for name in names or RESULTS:
        print(f"wrote {reproduce(name, folder)}", flush=True)
