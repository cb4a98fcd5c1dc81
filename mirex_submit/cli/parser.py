"""Parses a command line."""

import argparse
from collections.abc import Sequence

import mirex_submit
from mirex_submit.cli.arguments import ALIASES, OPTIONS
from mirex_submit.cli.commands import COMMANDS, Command, Keywords


def parse_command_line(argv: Sequence[str]) -> tuple[Command, Keywords]:
    """Return the subcommand, and keywords for only the positionals and options that were given."""
    name = _parse_command_name(argv[:1])
    command = COMMANDS[name]
    has_tag_format = any(positional.keyword == "binary" for positional in command.positionals)
    parser = argparse.ArgumentParser(
        prog=f"mirex-submit {name}",
        usage=f"%(prog)s [options] {command.usage}",
        description=command.summary,
        epilog=("With BINARY, OUT and BINARY are the two files of MIREX's tag task. " if has_tag_format else "")
        + "A directory can replace any list. Exit status: 0 success, 1 some clips unreadable, 2 nothing written.",
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    for keyword, metavar, nargs in command.positionals:
        parser.add_argument(keyword, metavar=metavar, default=[], help=argparse.SUPPRESS, nargs=nargs)
    for flag in command.options:
        parser.add_argument(flag, *ALIASES.get(flag, ()), **OPTIONS[flag])
    keywords = {name: value for name, value in vars(parser.parse_intermixed_args(argv[1:])).items() if value != []}
    for positional in command.positionals:
        value = keywords.get(positional.keyword)
        if "" in (value if isinstance(value, list) else [value]):
            parser.error(f"{positional.metavar} is empty")
    return command, keywords


def _parse_command_name(argv: Sequence[str]) -> str:
    parser = argparse.ArgumentParser(
        prog="mirex-submit",
        usage="%(prog)s COMMAND [options] ...",
        description="Music classification, tagging and regression from MIREX list files, for audio and MIDI.\n\n"
        "commands:\n" + "\n".join(f"  {name:15} {command.summary}" for name, command in COMMANDS.items()),
        epilog="`mirex-submit COMMAND --help` lists a command's options.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {mirex_submit.__version__}")
    parser.add_argument("command", nargs="?", choices=COMMANDS, metavar="COMMAND", help=argparse.SUPPRESS)
    name: str | None = parser.parse_args(argv).command
    if name is None:
        parser.exit(2, parser.format_help())
    return name
