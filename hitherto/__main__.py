"""The `hitherto` command, and `python -m hitherto`."""

import sys


def main() -> None:
    """A hook runs before each of a coding agent's prompts, so it does not wait for the other commands to load."""
    from hitherto.integrations import hook_command

    if (options := hook_command.Options.read(sys.argv[1:])) is not None:
        hook_command.run(options)
    else:
        from hitherto import cli

        cli.main()


if __name__ == "__main__":
    main()
