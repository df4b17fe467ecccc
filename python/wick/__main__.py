"""The `wick` command."""

import os
import signal
import sys

from wick._core import run_command


def main() -> int:
    # Python would hold Ctrl-C back until the command returns, and ignores a closed pipe.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return run_command([os.fsencode(word) for word in sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
