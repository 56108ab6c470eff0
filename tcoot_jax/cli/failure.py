"""How a command ends when its input is bad or it is interrupted."""

import contextlib
import os
import sys
from collections.abc import Iterator

from tcoot_jax.errors import InputError


@contextlib.contextmanager
def reporting_errors(program: str) -> Iterator[None]:
    """Exit with one line and no traceback for what the user can put right."""
    try:
        yield
    except BrokenPipeError:  # a reader such as `head` has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (InputError, OSError) as error:
        sys.exit(f"{program}: {' '.join(str(error).splitlines())}")
    except KeyboardInterrupt:
        print(f"{program}: interrupted", file=sys.stderr)
        sys.exit(130)
