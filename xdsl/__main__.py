"""`python -m xdsl` is the `xpl` command."""

from xdsl.cli.main import main

raise SystemExit(main())
