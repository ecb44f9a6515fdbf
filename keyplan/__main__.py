"""`python -m keyplan`."""

from keyplan.cli.main import main

main()
