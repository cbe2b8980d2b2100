"""The installed command's first step, taken before anything slow is imported."""

import signal


def launch() -> None:
    # Outside a command there is nothing to tidy, so Ctrl-C may end the process with no traceback.
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    from oddsmith.cli.main import main

    main()
