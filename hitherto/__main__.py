"""`python -m hitherto`."""

from hitherto.cli import main

main()
